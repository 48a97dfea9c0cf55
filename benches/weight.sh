#!/usr/bin/env bash
# What a compiler adds to a program: builds, from nothing, one that squares a number with each.
set -euo pipefail
cd "$(dirname "$0")/weight"

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cargo fetch --quiet
TIMEFORMAT='%U s user, %S s system'
for program in empty with-surmise with-cranelift; do
  echo "$program"
  time cargo build --quiet --release --package "$program" --target-dir "$scratch/$program"
  [ "$("$scratch/$program/release/$program")" = 144 ]
  stat --format '%s bytes' "$scratch/$program/release/$program"
done
