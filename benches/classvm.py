#!/usr/bin/env python3
"""Measures what inlining and each layer of the cache do for the example VM."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "surmise/examples/classvm/programs"
# The argument for which each program takes the interpreter some tens of milliseconds.
SHORT = {
    "shapes": 800,
    "trees": 200,
    "nbody": 4000,
    "pipeline": 1300,
    "sorting": 15000,
    "exceptions": 1100,
    "subclass": 2200,
    "evaluator": 20000,
}
LAYERS = ("profile", "ir", "code")
# A run may still reach code that the one before had not compiled.
WARMING_RUNS = 3


def build() -> str:
    command = ["cargo", "build", "--release", "-p", "surmise", "--example", "classvm"]
    messages = subprocess.check_output([*command, "--message-format=json"], cwd=ROOT, text=True)
    paths = (json.loads(line).get("executable") for line in messages.splitlines())
    return str(next(path for path in paths if path))


def elapsed(binary: str, sizes: dict[str, int], *options: str) -> float:
    """The milliseconds that one process for each program takes."""
    started = time.perf_counter()
    for name, size in sizes.items():
        command = [binary, *options, f"--size={size}", str(PROGRAMS / f"{name}.cvm")]
        subprocess.run(command, check=True, capture_output=True)
    return 1000 * (time.perf_counter() - started)


def inlining(binary: str, runs: int) -> None:
    sizes = {"shapes": 100_000}
    pairs = [(elapsed(binary, sizes), elapsed(binary, sizes, "--no-inlining")) for _ in range(runs)]
    inlined, dispatched = (min(times) for times in zip(*pairs, strict=True))
    print(f"inlined {inlined:.0f} ms, dispatched {dispatched:.0f} ms: {dispatched / inlined:.2f}\n")


def layers(binary: str, runs: int) -> None:
    times: dict[str, list[float]] = {}
    for _ in range(runs):
        times.setdefault("none", []).append(elapsed(binary, SHORT, "--foreground"))
        for layer in LAYERS:
            with tempfile.TemporaryDirectory() as folder:
                options = ("--foreground", f"--cache-dir={folder}/cache", f"--cache-layer={layer}")
                first, *_, last = (
                    elapsed(binary, SHORT, *options) for _ in range(WARMING_RUNS + 1)
                )
            times.setdefault(f"{layer}, cold", []).append(first)
            times.setdefault(f"{layer}, warm", []).append(last)
    plain = statistics.median(times["none"])
    for name, samples in times.items():
        median = statistics.median(samples)
        print(f"{name:14} {median:6.1f} ms {median / plain:5.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    runs, binary = parser.parse_args().runs, build()
    inlining(binary, runs)
    layers(binary, runs)


if __name__ == "__main__":
    main()
