#!/usr/bin/env bash
# usage: run.sh TARGET [SECONDS]
# Fuzzes a built target for that much CPU time, and starts it again after each finding.
set -euo pipefail
cd "$(dirname "$0")"
target=$1 left=${2:-600} fuzz=$PWD TIMEFORMAT='%0U + %0S'
binary=$fuzz/target/$(rustc --print host-tuple)/release/$target
[ -x "$binary" ] || { echo "$binary is not built" >&2 && exit 1; }
mkdir -p "artifacts/$target" "work/$target"
cd "work/$target"

fuzz() (
    # Without a sanitizer libFuzzer does not see allocations, so the kernel refuses the large ones.
    ulimit -t "$left" -v 1000000
    "$binary" -timeout=60 -rss_limit_mb=800 -close_fd_mask=2 -artifact_prefix="$fuzz/artifacts/$target/" \
        "$fuzz/corpus/$target" || true
)

while ((left > 0)); do
    used=$({ time fuzz >>log 2>&1; } 2>&1)
    left=$((left - (used) - 1))
done
echo "$target: $(find "$fuzz/artifacts/$target" -type f | wc -l) findings"
