#!/usr/bin/env bash
# The benchmark's command line and output formats. It checks its own results; no time is judged here.
set -euo pipefail
source "$(dirname "$0")/programs.sh"
bench=$build/cumat-bench
tab=$'\t'

# lacks TEXT PATTERN: no line of the text matches.
lacks() {
    if grep -E -- "$2" <<<"$1"; then
        printf 'those lines match "%s" in:\n%s\n' "$2" "$1"
        exit 1
    fi
}
too_wide='.{101}'

output=$("$bench" --shape 5x6x7 --batch 300 --trans TN --type f64 --tsv)
expect "$(head -n 1 <<<"$output")" "^card$tab.+${tab}CUDA$tab"
for who in floor cumat cumat-list; do
    expect "$output" "^batched${tab}f64 5x6x7 batch 300 TN$tab$who${tab}[0-9.]+$"
done

lacks "$output" 'batching'

# The first run's table has no empty cell, explains its headings, and ends with the verdict.
output=$("$bench" --batch 2)
expect "$output" '^f32 16x16x16 batch 2 +[0-9.]+ .*[0-9%x]$'
lacks "$output" "$too_wide| -( |$)"
for heading in shape cumat 'cumat list' 'cumat portable'; do
    expect "$output" "^  $heading  +[a-z]"
done
if [[ $CUMAT_DEVICE == cpu ]]; then
    lacks "$output" 'of floor|%$'
else
    expect "$output" '^f32 16x16x16 batch 2 +[0-9.]+ .*%$'
    expect "$output" '^  of floor  +[a-z]'
fi
verdict='^No loop of OpenBLAS calls was timed'
if grep -q '^  looped ' <<<"$output"; then
    verdict='^On this machine, batching .* [0-9.]+ times'
fi
expect "$(awk -v RS= '{ last = $0 } END { print last }' <<<"$output" | paste -sd' ')" "$verdict.*\.$"

output=$("$bench" --op reduce,sum,select,gather,spmm,fresh,narrow,pruned,sampled,softmax --shape 30x20x5 --batch 4 &&
    "$bench" --op overhead)
expect "$output" 'host time'
expect "$output" '^  cumat MB +the scratch memory'
lacks "$output" "$too_wide"

output=$("$bench" --op select,gather --shape 700x8x90 --indices uniform --tsv)
for row in "select.+cumat-planned" "select.+cumat-atomic" "gather.+cumat"; do
    expect "$output" "^$row${tab}[0-9.]+$"
done
expect "$output" "f32 n 700 width 8 rows 90 uniform"

output=$("$bench" --op grouped,bag,bag-step --shape 70x9x20 --batch 5 --type f32 --type bf16 --tsv)
for row in "grouped.bf16 groups 5 rows 70 k 20 n 9.cumat-portable" "bag.f32 rows 20 width 9 bags 70 of 5 zipf.cumat" \
    "bag-step.+cumat-adam"; do
    expect "$output" "^$row${tab}[0-9.]+$"
done

output=$("$bench" --op reduce,sum --shape 5x6x7 --batch 40 --type f32 --type tf32 --tsv)
for row in "reduce.tf32 5x6x7 batch 40.cumat-list" "scratch-MB.f32 5x6x7 batch 40.cumat" "sum.f32 30 batch 40.cumat"; do
    expect "$output" "^$row${tab}[0-9.]+$"
done

output=$("$bench" --op spmm,fresh --shape 300x200x5 --batch 6 --indices zipf --tsv)
for row in "spmm.f32 St.D 300x200 per-row 5 n 6 zipf.cumat-csr" "fresh.f32 D.S 300x200 per-row 5 n 6 zipf.cumat"; do
    expect "$output" "^$row${tab}[0-9.]+$"
done

output=$("$bench" --op softmax,norm,stream,batched16 --shape 30x50x8 --batch 9 --runs 3 --tsv)
for row in "softmax.f32 30x50.cumat" "norm.bf16 30x50 backward.cumat" "stream.f32 30x50 adam_step.cumat" \
    "batched16.bf16 30x50x8 batch 9 NN.cumat"; do
    expect "$output" "^$row${tab}[0-9.]+$"
done
expect "$(grep -c "^softmax.*cumat" <<<"$output")" '^1$' # The three runs give one figure.

output=$("$bench" --op sweep --type f16 --batch 1)
expect "$output" '^f16 128x128x128 batch 1.* padded +[0-9.]+( |$)'
lacks "$output" "$too_wide"

expect "$("$bench" --help)" '^usage: cumat-bench'
refused 'op cannot be "%n"' "$bench" --op batched,%n
refused 'MxNxK' "$bench" --shape 4x4
refused 'from 1 to' "$bench" --batch 0
refused 'device is "tpu"' "$bench" --device tpu
refused 'overflow' "$bench" --shape 2000000000x2000000000x2000000000
refused 'cannot run on cuda' "$bench" --op cpu --device cuda
refused 'take f32 or f64' "$bench" --op cpu-large --type bf16

# The rest does not depend on the device.
[[ $CUMAT_DEVICE == cpu ]] || exit 0

output=$("$bench" --op cpu --shape 5x6x7 --batch 20 --trans TN --runs 2 --type f64 --tsv)
for row in "batched.f64 5x6x7 batch 20 TN.cumat" "list.f64 5x6x7 batch 20 TN.cumat-list" "reduce.+cumat-reduce" \
    "large.f64 5x6x7 batch 1 TN.cumat" "vector.+cumat" "threads.f64 5x6x7 batch 20 TN.cumat-serial" \
    "mean.cpu-reduce f64 chosen.ratio" "worst.cpu-threads f64 chosen.f64 5x6x7 batch 20 TN"; do
    expect "$output" "^cpu-$row${tab}[0-9.]+$"
done
expect "$(grep -c '^cpu-mean.cpu-reduce' <<<"$output")" '^1$'

# A group has a mean if the build has its peer, and otherwise says that it has none.
output=$("$bench" --op cpu-list,cpu-vector --shape 1x9x5 --batch 20)
lacks "$output" "$too_wide| -( |$)|^cpu-batched"
for pair in list:libxsmm vector:OpenBLAS; do
    summary='[0-9.]+x +[0-9.]+x +f32 1x9x5'
    if grep -q "^This build has no ${pair#*:}" <<<"$output"; then
        summary='has no peer'
    fi
    expect "$output" "^cpu-${pair%:*} f32 chosen +$summary"
done

# scripts/bench runs in a copy, where stand-ins for the build tools report every package as present.
copy=$(mktemp -d)
trap 'rm -r "$copy"' EXIT
mkdir "$copy"/{scripts,build,tools}
cp "$(dirname "$0")"/../../scripts/{bench,common.sh} "$copy/scripts"
for tool in cc c++ ninja pkg-config nvidia-smi; do
    echo '#!/bin/sh' >"$copy/tools/$tool"
done
cat >"$copy/tools/cmake" <<'END'
#!/bin/sh
[ "$1" = --build ] || exec printf '%s\n' '-- Detecting C compiler ABI info' '-- libcumat: building for the CPU only'
seq -f '[%g/200] Building C object' 200
[ -z "${BREAKS:-}" ] || { echo 'gemm.c:1: error: broken' >&2 && exit 1; }
END
printf '#!/bin/sh\necho "ran with $*"\n' >"$copy/build/cumat-bench"
chmod +x "$copy"/{tools,build}/*
PATH=$copy/tools:$PATH

expect "$("$copy/scripts/bench" --op sum --tsv 2>"$copy/progress" | paste -sd' ')" '^ran with --op sum --tsv$'
output=$(<"$copy/progress")
expect "$output" '^libcumat: building for the CPU only$'
expect "$output" '^libcumat: compiled 100 of 200$'
expect "$(wc -l <<<"$output")" '^[1-8]$'
lacks "$output" 'Building C object|Detecting'
refused '^gemm.c:1: error: broken$' env BREAKS=1 "$copy/scripts/bench"
