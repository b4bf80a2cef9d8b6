#!/usr/bin/env bash
# bench/gpt2.sh BUILD TOKENS: times a reproducible training step of the 124M GPT-2 on the GPU, from random weights.
# It prints rows for the benchmark's results file, with the median of three runs.
set -euo pipefail
build=${1:?give the build folder} tokens=${2:?give a file of at least 81,921 tokens}
shape="bf16 124M 16x256"

output=$(for _ in 1 2 3; do
    CUMAT_DEVICE=cuda CUMAT_MATH=portable-tensor "$build/gpt2" "$tokens" --type bf16 --layers 12 --width 768 \
        --vocabulary 50304 --batch 16 --length 256 --steps 20 || exit
done)

# median PATTERN: that of the figures that match.
median() {
    grep -oP "$1" <<<"$output" | sort -g | sed -n 2p
}

printf '%s\t%s\tcumat-portable\t%s\n' gpt2 "$shape" "$(median '^\S+(?= us a step)')" \
    peak-MB "$shape" "$(median '^peak memory \K\S+')"
