"""What the WebAssembly races share: the workloads, measured processes and tables."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

BENCHES = Path(__file__).resolve().parent
ROOT = BENCHES.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
SCRATCH = TARGET / "race"
VENV = SCRATCH / "venv"
PEER = [VENV / "bin/python", BENCHES / "peer.py"]
SURMISE = [TARGET / "release/surmise"]
DIRS = ["--dir", ".::.", "--dir", ".::/"]
OPTIONS = ["--no-cache", "--stats"]

Command = Sequence[str | Path]


@dataclass
class Workload:
    """A module in the folder where it runs. Only a WASI command has `args`.

    One that was built from C has `sources`: the files and flags that build it.
    """

    path: Path
    args: list[str] | None
    status: int
    sources: list[str]

    @property
    def argv(self) -> list[str]:
        return [self.path.name, *(self.args or [])]

    def image(self, compiler: str) -> Path:
        """Where the code from one of Wasmtime's compilers is kept."""
        return SCRATCH / f"{self.path.stem}.{compiler}.cwasm"

    def run(self, command: Command) -> "Process":
        return measure([*command, *self.argv], self.path.parent, self.status)


@dataclass
class Process:
    """What a finished process printed and cost."""

    stdout: bytes
    last_line: str
    cpu_ms: float
    elapsed_ms: float
    peak_bytes: int

    @property
    def stats(self) -> Any:
        return json.loads(self.last_line)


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
        start = time.perf_counter()
        with out.open("wb") as stdout, err.open("wb") as stderr:
            child = subprocess.Popen(
                timed, cwd=cwd, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
            )
        _, wait_status, usage = os.wait4(child.pid, 0)
        elapsed_ms = (time.perf_counter() - start) * 1000
        child.returncode = os.waitstatus_to_exitcode(wait_status)
        errors = err.read_text(errors="replace")
        if child.returncode != status:
            line = shlex.join(map(str, command))
            sys.exit(f"{errors}{line}: exited with {child.returncode}, not {status}")
        return Process(
            stdout=out.read_bytes(),
            last_line=errors.rstrip().rpartition("\n")[2],
            cpu_ms=(usage.ru_utime + usage.ru_stime) * 1000,
            elapsed_ms=elapsed_ms,
            peak_bytes=int(peak.read_text()) * 1024,
        )


def peer_compile(workload: Workload, compiler: str) -> dict[str, float]:
    """Give the figures, or nothing if Winch lacks a feature."""
    image = workload.image(compiler)
    process = measure([*PEER, compiler, "compile", workload.path, image], SCRATCH)
    if compiler == "cranelift" and not process.stats:
        sys.exit(f"Cranelift cannot compile {workload.path}")
    return dict(process.stats)


def surmise_compile(surmise: Command, workload: Workload, *options: str, jobs: int = 1) -> Process:
    options = (*OPTIONS, f"--jobs={jobs}", *options)
    return measure([*surmise, "compile", *options, "-o", "out.o", workload.path], SCRATCH)


def surmise_run(surmise: Command, workload: Workload) -> Process:
    return workload.run([*surmise, "run", *OPTIONS, "--jobs=1", *DIRS])


@contextmanager
def warmed(workload: Workload, surmise: Path, runner: Command = ()) -> Iterator[Command]:
    """Give a command that runs `workload` from a cache which holds its code."""
    with tempfile.TemporaryDirectory() as cache:
        command: Command = [surmise, "run", "--cache-dir", cache, *DIRS]
        workload.run([*runner, *command])
        yield command


def require_agreement(workload: Workload, ours: Process, theirs: Process) -> None:
    if ours.stdout != theirs.stdout:
        (SCRATCH / "surmise.out").write_bytes(ours.stdout)
        (SCRATCH / "peer.out").write_bytes(theirs.stdout)
        sys.exit(f"{workload.path.name}: surmise.out and peer.out differ in {SCRATCH}")


def keep_best(best: dict[str, float], **figures: float) -> None:
    for name, value in figures.items():
        best[name] = min(value, best.get(name, value))


def print_table(heading: str, columns: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n## {heading}\n")
    for row in [columns, ["---"] + ["---:"] * (len(columns) - 1), *rows]:
        print("|", " | ".join(row), "|")


def print_ratios(
    heading: str, sides: tuple[str, str], pairs: dict[str, tuple[float, float]]
) -> None:
    if not pairs:
        return
    first, second = map(geometric_mean, zip(*pairs.values(), strict=True))
    rows = {**pairs, "**Geometric mean**": (first, second)}
    print_table(
        heading,
        ["Workload", *sides, "Ratio"],
        ([name, f"{a:,.1f}", f"{b:,.1f}", f"{a / b:.3f}"] for name, (a, b) in rows.items()),
    )


def load_workloads(folder: Path, only: list[str]) -> dict[str, Workload]:
    workloads = {
        Path(name).stem: Workload(
            folder / name,
            entry.get("args", []) if entry["group"] == "command" else None,
            entry.get("status", 0),
            entry.get("sources", []),
        )
        for name, entry in json.loads((folder / "index.json").read_text()).items()
        if entry["group"] in ("module", "command")
    }
    if unknown := [name for name in only if name not in workloads]:
        sys.exit(f"no workload named {', '.join(unknown)}; choose from {', '.join(workloads)}")
    return {name: workloads[name] for name in only or workloads}
