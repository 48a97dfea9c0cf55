#!/usr/bin/env python3
"""Race JavaScript shells on the prepared workloads, by the CPU time of the whole process.

Usage: race_js.py WORKLOADS COMMAND...

Each COMMAND is one quoted shell prefix, such as "qjs --script". Ratios are to the first.
Each round starts with an empty cache, so a command that is given twice runs cold and then warm.
"""

import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROUNDS = int(os.environ.get("ROUNDS", "3"))


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def measure(command: str, script: Path, last_line: str, caches: str) -> Cost:
    environment = os.environ | {"XDG_CACHE_HOME": caches}
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen([*shlex.split(command), script], stdout=output, env=environment)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        output.seek(0)
        if output.read().splitlines()[-1:] != [last_line]:
            raise SystemExit(f"{command} is wrong on {script.name}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def median_costs(commands: list[str], script: Path, last_line: str) -> list[Cost]:
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as caches:
            rounds.append([measure(it, script, last_line, caches) for it in commands])
    return [
        Cost(*map(statistics.median, zip(*costs, strict=True)))
        for costs in zip(*rounds, strict=True)
    ]


def main() -> None:
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    folder, commands = Path(sys.argv[1]), sys.argv[2:]
    entries = json.loads((folder / "index.json").read_text())
    for group in ("library", "octane"):
        rows = []
        for name, entry in entries.items():
            if entry["group"] == group:
                costs = median_costs(commands, folder / name, entry["last_line"])
                rows.append([cost.seconds / costs[0].seconds for cost in costs])
                ratios = [f"{ratio:.2f}" for ratio in rows[-1][1:]]
                memory = ", ".join(f"{cost.mebibytes:.0f}" for cost in costs)
                print(name, f"{costs[0].seconds:.2f} s", *ratios, memory, sep=" | ", flush=True)
        means = [statistics.geometric_mean(column) for column in zip(*rows, strict=True)]
        print(f"{group}, geometric mean |", *(f"{mean:.2f}" for mean in means[1:]), sep=" | ")


if __name__ == "__main__":
    main()
