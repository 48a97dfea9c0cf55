#!/usr/bin/env python3
"""Race Surmise against Cranelift and Winch on real WebAssembly programs, and compare output."""

import argparse
import json
import shutil
import sys
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from itertools import product
from pathlib import Path

import arm
from harness import (
    BENCHES,
    PEER,
    ROOT,
    SCRATCH,
    SURMISE,
    TARGET,
    VENV,
    Workload,
    call,
    keep_best,
    load_workloads,
    peer_compile,
    print_ratios,
    print_table,
    require_agreement,
    surmise_compile,
    warmed,
)

# For each figure: its heading, its unit, and the size of that unit.
FIGURES = {
    "compile_ms": ("Compile time", "ms", 1),
    "run_ms": ("Run time", "ms", 1),
    "code_bytes": ("Code size", "KiB", 1 << 10),
    "peak_bytes": ("Peak memory while compiling", "MiB", 1 << 20),
}

# Running is cheap beside compiling, so it is always repeated this often.
LEAST_RUNS = 3

METHOD = """\
CPU time on one thread, best of {runs}, interleaved, each in a process of its own. A ratio is \
Surmise over Cranelift (opt-level `speed`), so lower is better. Surmise's compile time and memory \
are those of its whole process. Cranelift's leave out Python's start-up time and memory (importing \
`wasmtime` and making the engine), the binding's copy of the input, and writing the result. Run \
time includes loading code that was compiled before. Cranelift's code size is its `.text` \
section, without the final padding."""


@dataclass
class Result:
    """The best figures of each compiler on one workload."""

    surmise: dict[str, float] = field(default_factory=dict)
    cranelift: dict[str, float] = field(default_factory=dict)
    winch: dict[str, float] = field(default_factory=dict)
    phases_ms: dict[str, float] = field(default_factory=dict)


def race(workload: Workload, runs: int) -> Result:
    result = Result()
    peers = {"cranelift": result.cranelift, "winch": result.winch}
    print(f"racing {workload.path.name}", file=sys.stderr)
    for _ in range(runs):
        compiled = surmise_compile(SURMISE, workload)
        keep_best(
            result.surmise,
            compile_ms=compiled.cpu_ms,
            code_bytes=compiled.stats["code_bytes"],
            peak_bytes=compiled.peak_bytes,
        )
        keep_best(result.phases_ms, **compiled.stats["phases_ms"])
        for compiler, best in peers.items():
            keep_best(best, **peer_compile(workload, compiler))
    if workload.args is None:
        return result
    with warmed(workload, SURMISE[0]) as command:
        for _ in range(max(runs, LEAST_RUNS)):
            ours = workload.run(command)
            keep_best(result.surmise, run_ms=ours.cpu_ms)
            for compiler in [compiler for compiler, best in peers.items() if best]:
                theirs = workload.run([*PEER, compiler, "run", workload.image(compiler)])
                require_agreement(workload, ours, theirs)
                keep_best(peers[compiler], **theirs.stats)
    return result


def print_results(results: dict[str, Result], runs: int) -> None:
    print(METHOD.format(runs=runs))
    for figure, (heading, unit, scale) in FIGURES.items():
        pairs = {
            name: (result.surmise[figure] / scale, result.cranelift[figure] / scale)
            for name, result in results.items()
            if figure in result.surmise
        }
        print_ratios(heading, (f"Surmise, {unit}", f"Cranelift, {unit}"), pairs)
    for figure in ("compile_ms", "run_ms"):
        pairs = {
            name: (result.surmise[figure], result.winch[figure])
            for name, result in results.items()
            if figure in result.winch
        }
        print_ratios(f"{FIGURES[figure][0]} against Winch", ("Surmise, ms", "Winch, ms"), pairs)
    phases: defaultdict[str, float] = defaultdict(float)
    for result in results.values():
        for name, ms in result.phases_ms.items():
            phases[name] += ms
    total = sum(phases.values())
    print_table(
        "Surmise's phases, summed over the workloads",
        ["Phase", "ms", "Share"],
        ([name, f"{ms:,.1f}", f"{ms / total:.1%}"] for name, ms in phases.items()),
    )


def race_threads(workloads: dict[str, Workload], runs: int) -> None:
    times: dict[str, dict[str, float]] = {name: {} for name in workloads}
    for (name, workload), _, jobs in product(workloads.items(), range(runs), (1, 2)):
        compiled = surmise_compile(SURMISE, workload, jobs=jobs)
        keep_best(times[name], **{str(jobs): compiled.elapsed_ms})
    pairs = {name: (ms["1"], ms["2"]) for name, ms in times.items()}
    print_ratios("Elapsed time of compiling", ("One thread, ms", "Two, ms"), pairs)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--workloads", type=Path, metavar="DIR", help="use a folder that prepare.py has filled")
    add("--runs", type=int, default=3, metavar="N", help="keep the best of N runs (default 3)")
    add("--only", action="append", default=[], metavar="NAME", help="race this workload, as in lua")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--plot", type=Path, metavar="SVG", help="also plot compile time against run time")
    mode("--threads", action="store_true", help="time compiling on two threads against one")
    mode("--arm", choices=list(arm.TRIPLES), help="count each command's instructions under qemu")
    mode("--arm-compile", action="store_true", help="time compiling for the ARM targets")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    if arguments.workloads and not (arguments.workloads / "index.json").exists():
        parser.error(f"{arguments.workloads} has no index.json: fill it with prepare.py")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    if not shutil.which("time"):
        sys.exit("time is missing: apt-get install time")
    folder = (arguments.workloads or TARGET / "workloads").resolve()
    if not arguments.workloads:
        call(sys.executable, BENCHES / "workloads/prepare.py", folder)
    workloads = load_workloads(folder, arguments.only)
    SCRATCH.mkdir(parents=True, exist_ok=True)
    call(ROOT / "tools/venv.sh", VENV, "-r", BENCHES / "requirements.txt")
    call("cargo", "build", "--release", "--locked")

    if arguments.threads:
        race_threads(workloads, arguments.runs)
    elif arguments.arm_compile:
        arm.time_compiles(workloads, arguments.runs)
    elif arguments.arm:
        {"aarch64": arm.race_aarch64, "armv7": arm.race_armv7}[arguments.arm](workloads)
    else:
        results = {name: race(workload, arguments.runs) for name, workload in workloads.items()}
        figures = SCRATCH / "results.json"
        figures.write_text(json.dumps(results, indent=2, default=asdict))
        print_results(results, arguments.runs)
        if arguments.plot:
            call(VENV / "bin/python", BENCHES / "plot.py", figures, arguments.plot.resolve())


if __name__ == "__main__":
    main()
