#!/usr/bin/env python3
"""Race JavaScript shells on the prepared workloads, by the CPU time of the whole process.

Usage: race_js.py WORKLOADS COMMAND...

Each COMMAND is one quoted shell prefix, such as "qjs --script". Ratios are to the first.
"""

import json
import resource
import shlex
import statistics
import subprocess
import sys
from pathlib import Path


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: str, script: Path, last_line: str) -> float:
    before = children_seconds()
    result = subprocess.run([*shlex.split(command), script], capture_output=True, text=True)
    if result.stdout.splitlines()[-1:] != [last_line]:
        raise SystemExit(f"{command} is wrong on {script.name}: {result.stderr}")
    return children_seconds() - before


def main() -> None:
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    folder, commands = Path(sys.argv[1]), sys.argv[2:]
    entries = json.loads((folder / "index.json").read_text())
    for group in ("library", "octane"):
        ratios = []
        for name, entry in entries.items():
            if entry["group"] == group:
                times = [measure(it, folder / name, entry["last_line"]) for it in commands]
                ratios.append([time / times[0] for time in times])
                print(name, *(f"{time:.2f}" for time in times), flush=True)
        means = (statistics.geometric_mean(column) for column in zip(*ratios, strict=True))
        print(f"{group}, geometric mean of ratios:", *(f"{mean:.2f}" for mean in means))


if __name__ == "__main__":
    main()
