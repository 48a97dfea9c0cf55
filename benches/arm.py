"""The races on ARM, which count instructions under qemu."""

import sys
from itertools import product
from pathlib import Path

from harness import (
    BENCHES,
    PEER,
    SCRATCH,
    SURMISE,
    TARGET,
    VENV,
    Command,
    Process,
    Workload,
    call,
    keep_best,
    measure,
    print_ratios,
    require_agreement,
    surmise_compile,
    surmise_run,
    warmed,
)

X64 = "x86_64_v3"
TRIPLES = {"aarch64": "aarch64-unknown-linux-gnu", "armv7": "armv7-unknown-linux-gnueabihf"}
CROSS = ["bash", "-c", 'vars=$(tools/cross-env.sh) && eval "$vars" && "$@"', "bash"]


def cross_setting(triple: str, name: str) -> list[str]:
    variable = f"CARGO_TARGET_{triple.upper().replace('-', '_')}_{name}"
    return call(*CROSS, "printenv", variable).split()


def counter(triple: str) -> Command:
    """Return the command that runs a program for `triple` and counts its instructions."""
    qemu = cross_setting(triple, "RUNNER")
    # qemu 9 dropped version 1 of the plugin interface.
    major = int(call(qemu[0], "--version").split()[2].partition(".")[0])
    plugin, api = SCRATCH / "icount.so", f"-DPLUGIN_API={1 if major < 9 else 2}"
    call("cc", "-O2", "-shared", "-fPIC", api, BENCHES / "icount.c", "-o", plugin)
    return [*qemu, "-plugin", plugin]


def millions(process: Process) -> float:
    return int(process.last_line.split()[-1]) / 1e6


def build_surmise(triple: str) -> Path:
    call(*CROSS, "cargo", "build", "--release", "--locked", "--target", triple)
    return TARGET / triple / "release/surmise"


def build_wasmtime(triple: str) -> Path:
    """Link a small host against the library in Wasmtime's package for AArch64."""
    packages, host = SCRATCH / "aarch64", SCRATCH / "wasmtime-aarch64"
    foreign = ["--platform=manylinux2014_aarch64", "--only-binary=:all:", "--upgrade"]
    pip: Command = [VENV / "bin/pip", "install", "--quiet", "--disable-pip-version-check"]
    call(*pip, *foreign, "--target", packages, "-c", BENCHES / "requirements.txt", "wasmtime")
    library = packages / "wasmtime/linux-aarch64/_libwasmtime.so"
    call(*cross_setting(triple, "LINKER"), "-O2", BENCHES / "peer.c", library, "-o", host)
    return host


def race_aarch64(workloads: dict[str, Workload]) -> None:
    """Compare compiling, and then runs that load the code ready-made, with Cranelift's."""
    triple = TRIPLES["aarch64"]
    surmise, wasmtime, counted = build_surmise(triple), build_wasmtime(triple), counter(triple)
    compiles, runs, sizes = {}, {}, {}
    for name, workload in workloads.items():
        if workload.args is None:
            continue
        print(f"counting {name}", file=sys.stderr)
        image = workload.image("aarch64")
        ours = surmise_compile([*counted, surmise], workload)
        theirs = measure([*counted, wasmtime, "compile", workload.path, image], SCRATCH)
        compiles[name] = millions(ours), millions(theirs)
        size = surmise_compile(SURMISE, workload, "--target=aarch64").stats["code_bytes"]
        sizes[name] = size / 1024, int(call(*PEER, "size", image)) / 1024
        with warmed(workload, surmise, cross_setting(triple, "RUNNER")) as run:
            ours = workload.run([*counted, *run])
        theirs = workload.run([*counted, wasmtime, "run", image])
        require_agreement(workload, ours, theirs)
        runs[name] = millions(ours), millions(theirs)
    print_ratios("Millions of instructions to compile", ("Surmise", "Cranelift"), compiles)
    print_ratios("Millions of instructions to run", ("Surmise", "Cranelift"), runs)
    print_ratios("Code size", ("Surmise, KiB", "Cranelift, KiB"), sizes)


def race_armv7(workloads: dict[str, Workload]) -> None:
    """Compare whole runs, compiling included, with the same C through gcc."""
    triple = TRIPLES["armv7"]
    surmise, counted, counts = build_surmise(triple), counter(triple), {}
    gcc = [*cross_setting(triple, "LINKER"), "-O2", "-march=armv7ve+fp", "-w"]
    for name, workload in workloads.items():
        if workload.sources:
            print(f"counting {name}", file=sys.stderr)
            call(*gcc, *workload.sources, "-lm", "-o", SCRATCH / "native")
            argv: Command = [*counted, SCRATCH / "native", *(workload.args or [])]
            native = measure(argv, workload.path.parent)
            ours = surmise_run([*counted, surmise], workload)
            require_agreement(workload, ours, surmise_run(SURMISE, workload))
            counts[name] = millions(ours), millions(native)
    print_ratios("Millions of instructions on ARMv7", ("Surmise", "gcc"), counts)


def time_compiles(workloads: dict[str, Workload], runs: int) -> None:
    """Compare the time that this machine takes to compile for ARM and for x86-64."""
    times: dict[str, dict[str, float]] = {name: {} for name in workloads}
    for (name, workload), _, target in product(workloads.items(), range(runs), [X64, *TRIPLES]):
        compiled = surmise_compile(SURMISE, workload, "--target", target)
        keep_best(times[name], **{target: compiled.cpu_ms})
    for target in TRIPLES:
        pairs = {name: (ms[target], ms[X64]) for name, ms in times.items()}
        print_ratios(f"Compile time for {target}", (f"{target}, ms", f"{X64}, ms"), pairs)
