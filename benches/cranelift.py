"""Cranelift's side of the race: one compilation or one run through Wasmtime's Python package.

Usage: cranelift.py compile MODULE IMAGE
       cranelift.py run IMAGE ARGV...

Standard error ends with a line of JSON that counts Wasmtime's work and none of Python's.
"""

import json
import resource
import sys
import time
from pathlib import Path

import wasmtime


def make_engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    config.strategy = "cranelift"
    config.cranelift_opt_level = "speed"
    config.parallel_compilation = False
    config.wasm_exceptions = True
    config.wasm_tail_call = True
    return wasmtime.Engine(config)


def cpu_ms() -> float:
    return time.process_time() * 1000


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def report(**figures: float) -> None:
    print("\n" + json.dumps(figures), file=sys.stderr)


def compile_module(engine: wasmtime.Engine, source: Path, image: Path) -> None:
    idle_bytes, start = peak_bytes(), cpu_ms()
    module = wasmtime.Module.from_file(engine, source)
    compile_ms = cpu_ms() - start
    # The Python binding holds a second copy of the input, which a Rust caller would not.
    used_bytes = peak_bytes() - idle_bytes - source.stat().st_size
    image.write_bytes(module.serialize())
    report(compile_ms=compile_ms, peak_bytes=used_bytes)


def run_command(engine: wasmtime.Engine, image: str, argv: list[str]) -> int:
    module = wasmtime.Module.deserialize_file(engine, image)
    wasi = wasmtime.WasiConfig()
    wasi.argv = argv
    wasi.inherit_stdout()
    wasi.inherit_stderr()
    wasi.preopen_dir(".", ".")
    wasi.preopen_dir(".", "/")
    store = wasmtime.Store(engine)
    store.set_wasi(wasi)
    linker = wasmtime.Linker(engine)
    linker.define_wasi()

    status, start = 0, cpu_ms()
    entry = linker.instantiate(store, module).exports(store)["_start"]
    assert isinstance(entry, wasmtime.Func)
    try:
        entry(store)
    except wasmtime.ExitTrap as trap:
        status = trap.code
    report(run_ms=cpu_ms() - start)
    return status


def main() -> None:
    match sys.argv[1:]:
        case ["compile", source, image]:
            compile_module(make_engine(), Path(source), Path(image))
        case ["run", image, *argv]:
            sys.exit(run_command(make_engine(), image, argv))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
