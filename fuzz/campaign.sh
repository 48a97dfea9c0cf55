#!/usr/bin/env bash
# Usage: fuzz/campaign.sh SECONDS [TARGET]...
# Fuzzes each target for that long. SANITIZER=address needs nightly Rust.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:?give the number of seconds for each target}
shift
sanitizer=${SANITIZER:-none}
fuzz=(cargo fuzz)
[ "$sanitizer" = none ] || fuzz=(cargo +nightly fuzz)
cargo fuzz --version >/dev/null || cargo install --locked cargo-fuzz
targets=("$@")
[ $# -gt 0 ] || mapfile -t targets < <(cargo fuzz list)
"${fuzz[@]}" build -s "$sanitizer"

log=$(mktemp)
trap 'rm "$log"' EXIT
last() { grep -oP "$1" "$log" | tail -n 1 || true; }
row() { printf '%-8s %12s %8s  %s\n' "$@"; }

status=0
row target executions edges finding
for target in "${targets[@]}"; do
  run=(-s "$sanitizer" "$target")
  if "${fuzz[@]}" run "${run[@]}" -- -len_control=0 -timeout=60 -print_final_stats=1 \
    -max_total_time="$seconds" >"$log" 2>&1; then
    finding=none
  else
    status=1
    finding=$(last 'Test unit written to \K.*')
    [ -n "$finding" ] || { cat "$log" >&2 && exit 1; }
    cp "$finding" "$finding.small"
    "${fuzz[@]}" run "${run[@]}" "$finding" -- -minimize_crash=1 -max_total_time=30 \
      -exact_artifact_path="$finding.small" >/dev/null 2>&1 || true
    SURMISE_FUZZ_PRINT=1 "${fuzz[@]}" run "${run[@]}" "$finding.small" >"$finding.txt" 2>&1 || true
    finding=$finding.txt
  fi
  row "$target" "$(last 'number_of_executed_units: \K\d+')" "$(last ' cov: \K\d+')" "$finding"
done
exit $status
