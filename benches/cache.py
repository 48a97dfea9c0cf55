#!/usr/bin/env python3
"""Time the start of real WebAssembly programs without the cache, with it cold, and with it warm."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from harness import BENCHES, TARGET, call, load_workloads

# Each command stops at once on this argument. Other modules stop at their first unknown import.
STOP = "--version"
CODE_SECTION = 10


def start(module: Path, *options: str) -> tuple[float, Any]:
    """Give the elapsed milliseconds of the whole process, and its statistics."""
    command = [str(TARGET / "release/surmise"), "run", "--stats", *options, str(module), STOP]
    began = time.perf_counter()
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return (time.perf_counter() - began) * 1000, json.loads(done.stderr.splitlines()[-1])


def read_number(module: bytes, at: int) -> tuple[int, int]:
    """Decode an unsigned LEB128 number, and give it with the offset of its end."""
    end = next(end for end in range(at, len(module)) if module[end] < 0x80) + 1
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(module[at:end])), end


def padded(number: int) -> bytes:
    """Encode an unsigned LEB128 number in five bytes."""
    return bytes(number >> 7 * place & 0x7F | (place < 4) << 7 for place in range(5))


def edited(module: bytes) -> bytes:
    """Add a `nop` to the end of the first function, which moves all the others."""
    section = 8
    while module[section] != CODE_SECTION:
        section = sum(read_number(module, section + 1))
    size, contents = read_number(module, section + 1)
    _, first = read_number(module, contents)
    body_size, body = read_number(module, first)
    last = body + body_size - 1
    code = module[contents:first] + padded(body_size + 1) + module[body:last] + b"\x01"
    code += module[last : contents + size]
    return module[: section + 1] + padded(len(code)) + code + module[contents + size :]


def row(module: Path, runs: int, jobs: list[str]) -> list[str]:
    times: dict[str, list[float]] = defaultdict(list)
    changed = edited(module.read_bytes())
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as scratch:
            cache = ["--cache-dir", str(Path(scratch, "cache"))]
            (copy := Path(scratch, module.name)).write_bytes(changed)
            for name, path, options, compiled in [
                ("off", module, ["--no-cache"], None),
                ("cold", module, cache, None),
                ("warm", module, cache, 0),
                ("edited", copy, cache, 1),
            ]:
                elapsed, stats = start(path, *options, *jobs)
                if compiled not in (None, stats["functions_compiled"]):
                    sys.exit(f"{module.name}, {name}: compiled {stats['functions_compiled']}")
                times[name].append(elapsed)
                times[f"{name} link"].append(stats["compile_ms"])
            size = sum(pack.stat().st_size for pack in Path(scratch, "cache").iterdir())

    def ratio(over: str, under: str) -> float:
        return median(a / b for a, b in zip(times[over], times[under], strict=True))

    def milliseconds(name: str) -> str:
        return f"{median(times[name]):,.1f}"

    return [
        module.stem,
        milliseconds("cold"),
        f"{ratio('cold', 'off') - 1:+.0%}",
        milliseconds("warm"),
        f"{ratio('cold', 'warm'):.1f}",
        f"{ratio('cold link', 'warm link'):.1f}",
        milliseconds("edited"),
        f"{size / (1 << 20):.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--workloads", type=Path, metavar="DIR", help="use a folder that prepare.py has filled")
    add("--runs", type=int, default=7, metavar="N", help="take the median of N runs (default 7)")
    add("--only", action="append", default=[], metavar="NAME", help="time this workload, as in lua")
    add("--jobs", metavar="N", help="compile on N threads (default one for each core)")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    folder = (arguments.workloads or TARGET / "workloads").resolve()
    if not arguments.workloads:
        call(sys.executable, BENCHES / "workloads/prepare.py", folder)
    call("cargo", "build", "--release", "--locked", "-p", "surmise-cli")

    print("| Workload | Cold, ms | Cost | Warm, ms | Gain | Until linked | Edited, ms | MiB |")
    print("|---|" + "---:|" * 7)
    jobs = ["--jobs", arguments.jobs] if arguments.jobs else []
    for workload in load_workloads(folder, arguments.only).values():
        print("|", " | ".join(row(workload.path, arguments.runs, jobs)), "|", flush=True)


if __name__ == "__main__":
    main()
