"""The peers' side of the race: one compilation or one run through Wasmtime's Python package.

Usage: peer.py cranelift|winch compile MODULE IMAGE
       peer.py cranelift|winch run IMAGE ARGV...
       peer.py size IMAGE

Standard error ends with a line of JSON that counts Wasmtime's work and none of Python's.
"""

import json
import resource
import sys
import time
from pathlib import Path

import wasmtime
from elftools.elf.elffile import ELFFile
from wasmtime._bindings import wasmtime_config_strategy_set

# As the C API numbers them. The Python package has no name for Winch.
STRATEGIES = {"cranelift": 1, "winch": 2}


def make_engine(compiler: str) -> wasmtime.Engine:
    config = wasmtime.Config()
    wasmtime_config_strategy_set(config.ptr(), STRATEGIES[compiler])
    config.parallel_compilation = False
    if compiler == "cranelift":
        config.cranelift_opt_level = "speed"
        config.wasm_exceptions = True
        config.wasm_tail_call = True
    return wasmtime.Engine(config)


def cpu_ms() -> float:
    return time.process_time() * 1000


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def report(**figures: float) -> None:
    print("\n" + json.dumps(figures), file=sys.stderr)


def code_bytes(image: Path) -> int:
    with image.open("rb") as file:
        text = next(it for it in ELFFile(file).iter_sections() if it.name == ".text")
        # Wasmtime pads the section with zeros to a whole page.
        return len(text.data().rstrip(b"\0"))


def compile_module(engine: wasmtime.Engine, source: Path, image: Path) -> None:
    idle_bytes, start = peak_bytes(), cpu_ms()
    try:
        module = wasmtime.Module.from_file(engine, source)
    except wasmtime.WasmtimeError as error:
        print(error, file=sys.stderr)
        return report()
    compile_ms = cpu_ms() - start
    # The Python binding holds a second copy of the input, which a Rust caller would not.
    used_bytes = peak_bytes() - idle_bytes - source.stat().st_size
    image.write_bytes(module.serialize())
    report(compile_ms=compile_ms, peak_bytes=used_bytes, code_bytes=code_bytes(image))


def run_command(engine: wasmtime.Engine, image: str, argv: list[str]) -> int:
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
    module = wasmtime.Module.deserialize_file(engine, image)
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
        case [compiler, "compile", source, image]:
            compile_module(make_engine(compiler), Path(source), Path(image))
        case [compiler, "run", image, *argv]:
            sys.exit(run_command(make_engine(compiler), image, argv))
        case ["size", image]:
            print(code_bytes(Path(image)))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
