#!/usr/bin/env bash
# Sets up `cargo test --target TRIPLE` under qemu-user on Debian or Ubuntu:
#
#     vars=$(tools/cross-env.sh) && eval "$vars"
#
# Installs what is missing, then prints the variables that cargo needs, and CROSS_TARGETS, the
# list of triples. Anything that it has to build goes to CROSS_DIR.
set -euo pipefail

# Rust triple, GNU triple, Debian architecture, emulator.
targets=(
  "aarch64-unknown-linux-gnu aarch64-linux-gnu arm64 qemu-aarch64"
  "armv7-unknown-linux-gnueabihf arm-linux-gnueabihf armhf qemu-arm"
)

cache=${CROSS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/cross-env}
version=$(rustc --version | cut -d' ' -f2)
sysroot=$cache/sysroot-$version

# Only the variables go to standard output.
exec 3>&1 1>&2
emit() { printf 'export %s=%q\n' "$1" "$2" >&3; }

# Builds the standard library for triple $1 into the sysroot, from conda-forge's copy of its source.
build_std() {
  local triple=$1 source=$cache/src-$version scratch
  mkdir -p "$sysroot/lib/rustlib/$triple"
  [ -d "$source/lib/rustlib/src" ] ||
    micromamba create -qy -p "$source" -c conda-forge --no-deps "rust-src=$version"
  scratch=$(mktemp -d -p "$cache")
  (
    cd "$source/lib/rustlib/src/rust/library"
    export RUSTC_BOOTSTRAP=1 __CARGO_DEFAULT_LIB_METADATA=cross
    export RUSTFLAGS='-Zforce-unstable-if-unmarked -Cembed-bitcode=yes'
    cargo build --quiet --release --locked -p sysroot --features backtrace,panic-unwind \
      --target "$triple" --target-dir "$scratch"
  )
  # The folder appears in one step, so an interrupted build never looks finished.
  mkdir "$scratch/lib"
  cp "$scratch/$triple"/release/deps/*.rlib "$scratch/lib"
  mv "$scratch/lib" "$sysroot/lib/rustlib/$triple/lib"
  rm -r "$scratch"
}

for row in "${targets[@]}"; do
  read -r triple gnu architecture emulator <<<"$row"
  cargo_target=CARGO_TARGET_$(tr a-z- A-Z_ <<<"$triple")

  # Crates that hold C or C++ find these compilers by the GNU triple.
  "$(dirname "$0")/install.sh" qemu-user "gcc-$gnu" "g++-$gnu" "libc6-dev-$architecture-cross"
  export "${cargo_target}_LINKER=$gnu-gcc"
  emit "${cargo_target}_LINKER" "$gnu-gcc"
  emit "${cargo_target}_RUNNER" "$emulator -L /usr/$gnu"

  [ ! -d "$(rustc --print target-libdir --target "$triple")" ] || continue
  if [ ! -d "$sysroot/lib/rustlib/$triple/lib" ]; then
    if rustup target add "$triple"; then continue; fi
    echo "rustup cannot add $triple: building its standard library, with micromamba"
    build_std "$triple"
  fi
  emit "${cargo_target}_RUSTFLAGS" "--sysroot=$sysroot"
  emit "${cargo_target}_RUSTDOCFLAGS" "--sysroot=$sysroot"
done

emit CROSS_TARGETS "${targets[*]%% *}"
