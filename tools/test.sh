#!/usr/bin/env bash
# Runs every test natively, then for each ARM target under qemu. Arguments go to `cargo test`.
# Set WASM_SPEC to a folder of .wast files to include the WebAssembly specification's tests.
set -euo pipefail

# Each test runs in its own crate's folder.
[ -z "${WASM_SPEC:-}" ] || WASM_SPEC=$(realpath -e "$WASM_SPEC")
cd "$(dirname "$0")/.."

vars=$(tools/cross-env.sh)
eval "$vars"

cargo test --workspace --locked "$@"
for target in $CROSS_TARGETS; do
  cargo test --workspace --exclude surmise-benches --locked --target "$target" "$@"
done
