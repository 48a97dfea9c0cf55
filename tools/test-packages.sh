#!/usr/bin/env bash
# Installs the command from the packaged crates and from the last commit, and runs the examples
# with each, away from the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."

checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=$scratch/target

cargo package --quiet --workspace --locked --no-verify \
  --exclude surmise-benches --exclude surmise-fuzz --exclude surmise-test-vm
cp -r examples "$scratch"
cd "$scratch"

# The unpacked crates stand in for a registry.
patches=()
for package in target/package/*.crate; do
  tar -xzf "$package"
  folder=$(basename "$package" .crate)
  patches+=(--config "patch.crates-io.${folder%-*}.path='$scratch/$folder'")
done
cargo install --quiet --debug --root packaged --path surmise-cli-* "${patches[@]}"
cargo install --quiet --debug --root cloned --locked --git "file://$checkout" surmise-cli

for root in packaged cloned; do
  [ "$($root/bin/surmise run --no-cache examples/primes.wat)" = "664579 primes below 10,000,000" ]
  [ "$($root/bin/surmise run --no-cache examples/collatz.sir 27)" = 111 ]
done
echo "Both installs run the examples"
