#!/usr/bin/env bash
# Runs the tests that need Chromium, gdb and perf, which it installs on Debian.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/install.sh chromium gdb linux-perf
skipped=()
if ! perf stat -e cpu-clock:u true 2>/dev/null; then
  echo "This kernel does not let perf record, so its test is skipped" >&2
  skipped=(--skip perf)
fi
cargo test --workspace --locked --test cli -- --ignored tools:: "${skipped[@]}"
