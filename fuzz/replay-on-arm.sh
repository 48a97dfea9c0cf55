#!/usr/bin/env bash
# Usage: fuzz/replay-on-arm.sh FOLDER...
# Runs the cases in these folders as code for each ARM target, under qemu.
set -euo pipefail
root=$(dirname "$0")/..

vars=$("$root/tools/cross-env.sh")
eval "$vars"
log=$(mktemp)
trap 'rm "$log"' EXIT
for target in $CROSS_TARGETS; do
  SURMISE_FUZZ_SCOPE=execution cargo run --quiet --manifest-path "$root/Cargo.toml" \
    --package surmise-fuzz --target "$target" -- replay "$@" >"$log" ||
    { echo "$target fails at $(tail -n 1 "$log")" && exit 1; }
  echo "$target passes $(wc -l <"$log") cases"
done
