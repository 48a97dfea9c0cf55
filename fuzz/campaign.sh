#!/usr/bin/env bash
# Usage: fuzz/campaign.sh SECONDS [TARGET]...
# Fuzzes each target for that long and shrinks what it finds. Then it measures the coverage of the
# corpus, and replays that on ARM. SANITIZER=address needs nightly Rust.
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

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
last() { grep -oP "$1" "$scratch/log" | tail -n 1 || true; }
row() { printf '%-10s %11s %11s %7s  %s\n' "$@" | tee -a "$scratch/table"; }
TIMEFORMAT='%U %S'

status=0
row target 'CPU seconds' executions edges finding >/dev/null
for target in "${targets[@]}"; do
  # The generators need no help with constants, and tracing comparisons takes half of the time.
  options=(--sanitizer "$sanitizer" --no-trace-compares --codegen-units 16 "$target")
  "${fuzz[@]}" build "${options[@]}"
  # Mutation alone would take long to grow an empty input into a large case.
  mkdir -p "fuzz/corpus/$target"
  for size in {100..2400..100}; do
    [ -e "fuzz/corpus/$target/random-$size" ] || head -c "$size" /dev/urandom >"fuzz/corpus/$target/random-$size"
  done
  finding=none
  if ! { time "${fuzz[@]}" run "${options[@]}" -- -len_control=0 -max_len=4096 -entropic=0 \
    -timeout=60 -print_final_stats=1 -max_total_time="$seconds" >"$scratch/log" 2>&1; } 2>"$scratch/time"; then
    status=1
    finding=$(last 'Test unit written to \K.*')
    [ -n "$finding" ] || { cat "$scratch/log" >&2 && exit 1; }
    cp "$scratch/log" "$finding.log"
    # What only the sanitizer sees does not fail without it, and stays as it is.
    finding=$(cargo run --quiet --package surmise-fuzz -- shrink "$finding" || echo "$finding")
  fi
  row "$target" "$(awk '{ printf "%.0f", $1 + $2 }' "$scratch/time")" \
    "$(last 'number_of_executed_units: \K\d+')" "$(last ' cov: \K\d+')" "$finding"
done

if [ $status = 0 ]; then
  corpus=("${targets[@]/#/fuzz/corpus/}")
  { echo && fuzz/coverage.sh "${corpus[@]}" && echo && fuzz/replay-on-arm.sh "${corpus[@]}"; } \
    >>"$scratch/table" || status=1
fi
echo
cat "$scratch/table"
exit $status
