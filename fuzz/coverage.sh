#!/usr/bin/env bash
# Usage: fuzz/coverage.sh FOLDER...
# Replays the cases in these folders, and prints how many lines of each crate they reach.
# fuzz/target/coverage/html then shows which.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
built=$root/fuzz/target/coverage

llvm=$(rustc --print target-libdir)/../bin
[ -x "$llvm/llvm-cov" ] || rustup component add llvm-tools
rm -f "$built"/*.profraw
# Build scripts are instrumented too, and would leave their profiles beside their sources.
LLVM_PROFILE_FILE=/dev/null RUSTFLAGS='-C instrument-coverage' cargo build --quiet \
  --manifest-path "$root/Cargo.toml" --target-dir "$built" --package surmise-fuzz \
  --config 'profile.dev.debug=false' --config 'profile.dev.package."*".opt-level=0'
LLVM_PROFILE_FILE=$built/%p.profraw "$built/debug/cases" replay "$@" >/dev/null
"$llvm/llvm-profdata" merge --sparse --output "$built/merged" "$built"/*.profraw

crates=(ir passes codegen backend-arm backend-x64 jit cache surmise languages/wasm)
measured=(--instr-profile "$built/merged" "$built/debug/cases")
"$llvm/llvm-cov" show --format html --output-dir "$built/html" "${measured[@]}" "${crates[@]/#/$root/}"
printf '%-15s %7s %8s\n' crate lines reached
for crate in "${crates[@]}"; do
  "$llvm/llvm-cov" export --format lcov "${measured[@]}" "$root/$crate/src" | awk -F '[:,]' -v crate="$crate" '
    $1 == "DA" { lines++; reached += $3 > 0 }
    END { printf "%-15s %7d %7.1f%%\n", crate, lines, 100 * reached / lines }'
done
