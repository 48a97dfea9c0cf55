#!/usr/bin/env bash
# Builds the fuzz targets into $OUT, for ClusterFuzzLite or OSS-Fuzz.
set -euo pipefail

cargo fuzz build --release --debug-assertions
for target in $(cargo fuzz list); do
  cp "fuzz/target/x86_64-unknown-linux-gnu/release/$target" "$OUT"
  # Compiled code traps by signals, so the sanitizer must let it install handlers before its own.
  cat >"$OUT/$target.options" <<OPTIONS
[libfuzzer]
len_control = 0
max_len = 4096
entropic = 0

[asan]
allow_user_segv_handler = 1
handle_segv = 1
handle_sigbus = 1
handle_sigfpe = 1
handle_sigill = 1
OPTIONS
done
