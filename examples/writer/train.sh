#!/usr/bin/env bash
# Makes a bundled writer again: train.sh large, or train.sh small. It needs no GPU, and goes on where it was stopped.
set -euo pipefail
cd "$(dirname "$0")"
size=${1:-}

# Each stage trains the adapter of the one before it.
stage() {
    local output=../../runs/writer-$size-$1
    shift
    grep -qs '"result"' "$output/training_run.json" ||
        hf-visual-logits train "$@" --model "$model" --output "$output" --adapter --no-dropout --save-steps 20
    model=$output
}

case $size in
large)
    model=HuggingFaceTB/SmolLM2-1.7B-Instruct
    stage 0 corpus --lora 4 --lora-layers 12 --steps 253 --batch-size 3 --learning-rate 1.2e-3 \
        --contrastive-weight 0 --validation-size 12
    ;;
small)
    model=HuggingFaceTB/SmolLM2-360M-Instruct
    stage 0 corpus --lora 8 --lora-layers 20 --steps 300 --batch-size 4 --learning-rate 1e-3 \
        --contrastive-weight 0 --validation-size 12
    ;;
*)
    echo "usage: train.sh large|small" >&2
    exit 2
    ;;
esac
stage stories stories corpus/captions-2.jsonl --eight-bit --batch-size 4 --learning-rate 1e-3 --validation-size 8

cp "$model"/{adapter_config.json,adapter_model.safetensors,storyteller.json} "../../hf_visual_logits/models/writers/$size/"
