#!/usr/bin/env python3
"""Download and build the real programs that a manifest lists.

Usage: prepare.py OUT [MANIFEST]

Writes OUT/<name>.wasm or .js, the input files, and OUT/index.json.
Work that is already there is kept. No package's install script is run.
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path
from typing import Any

KIT = Path(__file__).resolve().parent
CLANG = [
    "clang-19",
    "--target=wasm32-wasi",
    "--sysroot=/usr",
    "-isystem/usr/include/wasm32-wasi",
    f"-I{KIT / 'wasm/shim'}",
    "-O2",
    "-w",
    "-Wl,--strip-debug",
    "-Wl,-z,stack-size=1048576",
    "-D_WASI_EMULATED_SIGNAL",
    "-D_WASI_EMULATED_PROCESS_CLOCKS",
    "-lwasi-emulated-process-clocks",
]
DEBIAN_PACKAGES = {
    "clang-19": "clang-19 lld-19 wasi-libc libclang-rt-19-dev-wasm32",
    "npm": "npm",
}


def call(*command: str | Path, cwd: Path) -> None:
    tool = str(command[0])
    if tool in DEBIAN_PACKAGES and not shutil.which(tool):
        raise SystemExit(f"{tool} is missing: apt-get install {DEBIAN_PACKAGES[tool]}")
    subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def download(registry: str, name: str, version: str, scratch: Path) -> Path:
    """Return the root of the package, unpacked below `scratch`."""
    if registry == "npm":
        call("npm", "pack", "--silent", f"{name}@{version}", cwd=scratch)
        with tarfile.open(next(scratch.glob("*.tgz"))) as archive:
            archive.extractall(scratch, filter="data")
        return scratch / "package"
    if registry == "pypi":
        pip = [sys.executable, "-m", "pip", "download", "-q", "--disable-pip-version-check"]
        call(*pip, "--no-deps", "--only-binary=:all:", f"{name}=={version}", cwd=scratch)
        with zipfile.ZipFile(next(scratch.glob("*.whl"))) as wheel:
            wheel.extractall(scratch / "wheel")
        return scratch / "wheel"
    (scratch / "Cargo.toml").write_text(
        '[package]\nname = "sources"\nedition = "2024"\n[lib]\npath = "Cargo.toml"\n[workspace]\n'
        f'[dependencies]\n{name} = {{ version = "={version}", default-features = false }}\n'
    )
    call("cargo", "vendor", "-q", "--respect-source-config", cwd=scratch)
    return scratch / "vendor" / name


def package(spec: str, out: Path) -> Path:
    """Return the folder of `registry:name@version`, downloading it once."""
    folder = out / "packages" / spec.replace("/", "+").replace(":", "+")
    if not folder.exists():
        registry, _, rest = spec.partition(":")
        name, _, version = rest.rpartition("@")
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out) as scratch:
            download(registry, name, version, Path(scratch)).rename(folder)
    return folder


def inputs(name: str, entry: dict[str, Any], home: Path, out: Path) -> list[str]:
    """Return a workload's files, after the flags that compile them if they are C.

    A path that starts with `./` is ours; any other is in the package.
    """
    root = package(entry["package"], out)

    def expand(pattern: str) -> list[Path]:
        places = [home, KIT] if pattern.startswith("./") else [root]
        for place in places:
            if found := sorted(place.glob(pattern)):
                return found
        raise SystemExit(f"{name}: nothing matches {pattern}")

    skipped = entry.get("skip", [])
    files = [f for pattern in entry["files"] for f in expand(pattern)]
    files = [f for f in files if f.name not in skipped or not f.is_relative_to(root)]
    flags = []
    if "include" in entry:
        folders = [KIT / "wasm", root / entry["include"], *(f.parent for f in files)]
        flags = [*(f"-I{folder}" for folder in dict.fromkeys(folders)), *entry.get("flags", [])]
    return [*flags, *map(str, files)]


def main() -> None:
    if len(sys.argv) not in (2, 3):
        raise SystemExit(__doc__)
    out = Path(sys.argv[1]).resolve()
    manifest = Path(sys.argv[2]).resolve() if len(sys.argv) == 3 else KIT / "workloads.toml"
    out.mkdir(parents=True, exist_ok=True)
    for source in (manifest.parent / "inputs").iterdir():
        shutil.copyfile(source, out / source.name)
    entries = tomllib.loads(manifest.read_text())
    for name, entry in entries.items():
        target = out / name
        if "include" in entry:
            entry["sources"] = inputs(name, entry, manifest.parent, out)
        if target.exists():
            continue
        print("preparing", name, file=sys.stderr)
        if "include" in entry:
            call(*CLANG, *entry["sources"], "-o", target, cwd=out)
        else:
            files = inputs(name, entry, manifest.parent, out)
            target.write_bytes(b"".join(Path(file).read_bytes() for file in files))
    (out / "index.json").write_text(json.dumps(entries, indent=1))


if __name__ == "__main__":
    main()
