#!/usr/bin/env python3
"""Race Surmise against Cranelift on real WebAssembly programs, and compare their output."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import Any

BENCHES = Path(__file__).resolve().parent
ROOT = BENCHES.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
SCRATCH = TARGET / "race"
VENV = SCRATCH / "venv"
CRANELIFT = [VENV / "bin/python", BENCHES / "cranelift.py"]
ARM = {"aarch64": "aarch64-unknown-linux-gnu", "armv7": "armv7-unknown-linux-gnueabihf"}
OPTIONS = ["--jobs", "1", "--no-cache", "--stats"]

# For each figure: its heading, its unit, and the size of that unit.
FIGURES = {
    "compile_ms": ("Compile time", "ms", 1),
    "run_ms": ("Run time", "ms", 1),
    "code_bytes": ("Code size", "KiB", 1 << 10),
    "peak_bytes": ("Peak memory while compiling", "MiB", 1 << 20),
}

METHOD = """\
CPU time on one thread, best of {runs}, interleaved, each in a process of its own. A ratio is \
Surmise over Cranelift (opt-level `speed`), so lower is better. Surmise's compile time and memory \
are those of its whole process. Cranelift's leave out Python's start-up time and memory (importing \
`wasmtime` and making the engine), the binding's copy of the input, and writing the result. Run \
time leaves out compilation on both sides. Cranelift's code size is its `.text` section, without \
the final padding."""

Command = Sequence[str | Path]


@dataclass
class Workload:
    """A module in the folder where it runs. Only a WASI command has `args`."""

    path: Path
    args: list[str] | None
    status: int

    @property
    def image(self) -> Path:
        """Where Cranelift's compiled code is kept."""
        return SCRATCH / f"{self.path.stem}.cwasm"


@dataclass
class Process:
    """What a finished process printed and cost."""

    stdout: bytes
    last_line: str
    cpu_ms: float
    peak_bytes: int

    @property
    def stats(self) -> Any:
        return json.loads(self.last_line)


@dataclass
class Result:
    """The best figures of both sides on one workload."""

    surmise: dict[str, float] = field(default_factory=dict)
    cranelift: dict[str, float] = field(default_factory=dict)
    phases_ms: dict[str, float] = field(default_factory=dict)


def call(*command: str | Path) -> str:
    """Run a step of the set-up and return its output."""
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(f"failed: {shlex.join(map(str, command))}")
    return done.stdout


def measure(command: Command, cwd: Path, status: int = 0) -> Process:
    """Run a command that must exit with `status`."""
    with tempfile.TemporaryDirectory() as scratch:
        out, err, peak = (Path(scratch, name) for name in ("out", "err", "peak"))
        # A child's peak memory starts at its parent's, so the small `time` is the parent.
        timed: Command = ["time", "--quiet", "--format=%M", f"--output={peak}", *command]
        with out.open("wb") as stdout, err.open("wb") as stderr:
            child = subprocess.Popen(
                timed, cwd=cwd, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
            )
        _, wait_status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(wait_status)
        errors = err.read_text(errors="replace")
        if child.returncode != status:
            line = shlex.join(map(str, command))
            sys.exit(f"{errors}{line}: exited with {child.returncode}, not {status}")
        return Process(
            stdout=out.read_bytes(),
            last_line=errors.rstrip().rpartition("\n")[2],
            cpu_ms=(usage.ru_utime + usage.ru_stime) * 1000,
            peak_bytes=int(peak.read_text()) * 1024,
        )


def cranelift_compile(workload: Workload) -> dict[str, float]:
    process = measure([*CRANELIFT, "compile", workload.path, workload.image], SCRATCH)
    text = SCRATCH / "text.bin"
    call("objcopy", "--output-target=binary", "--only-section=.text", workload.image, text)
    # Wasmtime pads the section with zeros to a whole page.
    return {**process.stats, "code_bytes": len(text.read_bytes().rstrip(b"\0"))}


def surmise_compile(surmise: Command, workload: Workload, *options: str) -> Process:
    return measure([*surmise, "compile", *OPTIONS, *options, "-o", "out.o", workload.path], SCRATCH)


def run_both(surmise: Command, workload: Workload) -> tuple[Process, Process]:
    """Run a command on Surmise and on Cranelift's image. They must agree."""
    argv = [workload.path.name, *(workload.args or [])]
    folder, dirs = workload.path.parent, ["--dir", ".::.", "--dir", ".::/"]
    ours = measure([*surmise, "run", *OPTIONS, *dirs, *argv], folder, workload.status)
    theirs = measure([*CRANELIFT, "run", workload.image, *argv], folder, workload.status)
    if ours.stdout != theirs.stdout:
        (SCRATCH / "surmise.out").write_bytes(ours.stdout)
        (SCRATCH / "cranelift.out").write_bytes(theirs.stdout)
        sys.exit(f"{workload.path.name}: surmise.out and cranelift.out differ in {SCRATCH}")
    return ours, theirs


def keep_best(best: dict[str, float], **figures: float) -> None:
    for name, value in figures.items():
        best[name] = min(value, best.get(name, value))


def race(workload: Workload, runs: int) -> Result:
    surmise, result = [TARGET / "release/surmise"], Result()
    for run in range(runs):
        print(f"racing {workload.path.name}, {run + 1} of {runs}", file=sys.stderr)
        compiled = surmise_compile(surmise, workload)
        keep_best(
            result.surmise,
            compile_ms=compiled.cpu_ms,
            code_bytes=compiled.stats["code_bytes"],
            peak_bytes=compiled.peak_bytes,
        )
        keep_best(result.phases_ms, **compiled.stats["phases_ms"])
        keep_best(result.cranelift, **cranelift_compile(workload))
        if workload.args is not None:
            ours, theirs = run_both(surmise, workload)
            keep_best(result.surmise, run_ms=ours.cpu_ms - ours.stats["compile_ms"])
            keep_best(result.cranelift, **theirs.stats)
    return result


def print_table(heading: str, columns: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n## {heading}\n")
    for row in [columns, ["---"] + ["---:"] * (len(columns) - 1), *rows]:
        print("|", " | ".join(row), "|")


def print_ratios(
    heading: str, sides: tuple[str, str], pairs: dict[str, tuple[float, float]]
) -> None:
    first, second = map(geometric_mean, zip(*pairs.values(), strict=True))
    rows = {**pairs, "**Geometric mean**": (first, second)}
    print_table(
        heading,
        ["Workload", *sides, "Ratio"],
        ([name, f"{a:,.1f}", f"{b:,.1f}", f"{a / b:.3f}"] for name, (a, b) in rows.items()),
    )


def print_results(results: dict[str, Result], runs: int) -> None:
    print(METHOD.format(runs=runs))
    for figure, (heading, unit, scale) in FIGURES.items():
        pairs = {
            name: (result.surmise[figure] / scale, result.cranelift[figure] / scale)
            for name, result in results.items()
            if figure in result.surmise
        }
        if pairs:
            print_ratios(heading, (f"Surmise, {unit}", f"Cranelift, {unit}"), pairs)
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


def build_for_arm(triple: str) -> Command:
    """Return the command that runs Surmise for `triple` under the instruction counter."""
    cross = 'vars=$(tools/cross-env.sh) && eval "$vars" && "$@"'
    in_cross_env = ["bash", "-c", cross, "bash"]
    call(*in_cross_env, "cargo", "build", "--release", "--locked", "--target", triple)
    runner = f"CARGO_TARGET_{triple.upper().replace('-', '_')}_RUNNER"
    qemu = call(*in_cross_env, "printenv", runner).split()
    # qemu 9 dropped version 1 of the plugin interface.
    major = int(call(qemu[0], "--version").split()[2].partition(".")[0])
    plugin, api = SCRATCH / "icount.so", f"-DPLUGIN_API={1 if major < 9 else 2}"
    call("cc", "-O2", "-shared", "-fPIC", api, BENCHES / "icount.c", "-o", plugin)
    return [*qemu, "-plugin", plugin, TARGET / triple / "release/surmise"]


def count_instructions(surmise: Command, workload: Workload) -> dict[str, int]:
    print(f"counting {workload.path.name}", file=sys.stderr)
    cranelift_compile(workload)
    processes = run_both(surmise, workload)[0], surmise_compile(surmise, workload)
    total, compiling = (int(process.last_line.split()[-1]) for process in processes)
    return {"total": total, "compiling": compiling, "running": total - compiling}


def print_counts(target: str, counts: dict[str, dict[str, int]]) -> None:
    print_table(
        f"Billions of instructions on {target}",
        ["Workload", "`surmise run`", "`surmise compile`", "Difference"],
        ([name, *(f"{n / 1e9:.2f}" for n in row.values())] for name, row in counts.items()),
    )


def count_on_arm(targets: Iterable[str], workloads: dict[str, Workload], as_json: bool) -> None:
    counts = {}
    for target in targets:
        surmise = build_for_arm(ARM[target])
        counts[target] = {
            name: count_instructions(surmise, workload)
            for name, workload in workloads.items()
            if workload.args is not None
        }
    if as_json:
        print(json.dumps(counts, indent=2))
        return
    print("Counted under qemu. Every command gave Wasmtime's output and status.")
    for target, rows in counts.items():
        print_counts(target, rows)


def time_arm_compiles(workloads: dict[str, Workload], runs: int, as_json: bool) -> None:
    """Compare the time that this machine takes to compile for the two ARM targets."""
    call("cargo", "build", "--release", "--locked")
    surmise = [TARGET / "release/surmise"]
    times: dict[str, dict[str, float]] = {name: {} for name in workloads}
    for (name, workload), _, target in product(workloads.items(), range(runs), ARM):
        compiled = surmise_compile(surmise, workload, "--target", target)
        keep_best(times[name], **{target: compiled.cpu_ms})
    if as_json:
        print(json.dumps(times, indent=2))
        return
    print(f"CPU time of the whole process on one thread, best of {runs}, interleaved.")
    print_ratios(
        "Compile time",
        ("armv7, ms", "aarch64, ms"),
        {name: (ms["armv7"], ms["aarch64"]) for name, ms in times.items()},
    )


def load_workloads(folder: Path, only: list[str]) -> dict[str, Workload]:
    workloads = {
        Path(name).stem: Workload(
            folder / name,
            entry.get("args", []) if entry["group"] == "command" else None,
            entry.get("status", 0),
        )
        for name, entry in json.loads((folder / "index.json").read_text()).items()
        if entry["group"] in ("module", "command")
    }
    if unknown := [name for name in only if name not in workloads]:
        sys.exit(f"no workload named {', '.join(unknown)}; choose from {', '.join(workloads)}")
    return {name: workloads[name] for name in only or workloads}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--workloads", type=Path, metavar="DIR", help="use a folder that prepare.py has filled")
    add("--runs", type=int, default=3, metavar="N", help="keep the best of N runs (default 3)")
    add("--only", action="append", default=[], metavar="NAME", help="race this workload, as in lua")
    add("--json", action="store_true", help="print the figures as JSON")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode(
        "--arm",
        nargs="*",
        choices=list(ARM),
        help="count each command's instructions under qemu, on these targets (default both)",
    )
    mode("--arm-compile", action="store_true", help="time compiling for armv7 against aarch64")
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
    if arguments.arm_compile:
        time_arm_compiles(workloads, arguments.runs, arguments.json)
        return
    call(ROOT / "tools/venv.sh", VENV, "-r", BENCHES / "requirements.txt")

    if arguments.arm is not None:
        count_on_arm(arguments.arm or ARM, workloads, arguments.json)
    else:
        call("cargo", "build", "--release", "--locked")
        results = {name: race(workload, arguments.runs) for name, workload in workloads.items()}
        if arguments.json:
            print(json.dumps(results, indent=2, default=asdict))
        else:
            print_results(results, arguments.runs)


if __name__ == "__main__":
    main()
