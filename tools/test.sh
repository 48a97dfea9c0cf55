#!/usr/bin/env bash
# Runs every test natively, then for each ARM target under qemu. Arguments go to `cargo test`.
# Set WASM_SPEC to a folder of .wast files to include the WebAssembly specification's tests.
set -euo pipefail

# Each test runs in its own crate's folder.
[ -z "${WASM_SPEC:-}" ] || WASM_SPEC=$(realpath -e "$WASM_SPEC")
cd "$(dirname "$0")/.."

vars=$(tools/cross-env.sh)
eval "$vars"

armv7=armv7-unknown-linux-gnueabihf
built=${CARGO_TARGET_DIR:-target}
native=(--workspace --locked)
cross=(--workspace --locked --exclude surmise-benches --target)

# Under emulation the seeded cases are only run: the native tests check the rest of them.
cargo test "${native[@]}" "$@"
for target in $CROSS_TARGETS; do
  SURMISE_FUZZ_SCOPE=execution cargo test "${cross[@]}" "$target" --tests "$@"
done

echo "Arithmetic on a core without hardware divide"
QEMU_CPU=cortex-a9 cargo test --quiet "${cross[@]}" $armv7 --tests -- arithmetic division split

echo "Code for ARMv7 is the same from this host and from ARMv7"
# With the features that the tests had, so nothing is built again.
cargo build --quiet "${native[@]}" --bins --examples
cargo build --quiet "${cross[@]}" $armv7 --bins --tests
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
"$built/debug/examples/write_cases" "$scratch"
read -ra emulator <<<"$CARGO_TARGET_ARMV7_UNKNOWN_LINUX_GNUEABIHF_RUNNER"
for file in examples/*.{sir,wat} "$scratch"/*.{sir,wat}; do
  for target in armv7 armv7ve; do
    compile=(compile --no-cache --target "$target" -o)
    "$built/debug/surmise" "${compile[@]}" "$scratch/here.o" "$file"
    "${emulator[@]}" "$built/$armv7/debug/surmise" "${compile[@]}" "$scratch/there.o" "$file"
    cmp "$scratch/here.o" "$scratch/there.o" || { echo "in $file, for $target" >&2 && exit 1; }
  done
done

echo "A plain cargo run starts the command, as in the README"
grep -q '"default_run":"surmise"' <<<"$(cargo metadata --no-deps --format-version 1)"
