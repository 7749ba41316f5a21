#!/usr/bin/env bash
# Makes a bundled writer again: train.sh large, or train.sh small. It needs no GPU, and goes on where it was stopped.
set -euo pipefail
cd "$(dirname "$0")/stories"
size=${1:-} runs=../../../runs

# Each stage trains the adapter of the one before it.
stage() {
    local output=$runs/writer-$size-$1
    shift
    grep -qs '"result"' "$output/training_run.json" ||
        hf-visual-logits train "$@" --model "$model" --output "$output" \
            --adapter --no-dropout --eight-bit --batch-size 4 --validation-size 12 --save-steps 20
    model=$output
}

case $size in
large) model=HuggingFaceTB/SmolLM2-1.7B-Instruct rank=10 layers=12 ;;
small) model=HuggingFaceTB/SmolLM2-360M-Instruct rank=16 layers=20 ;;
*)
    echo "usage: train.sh large|small" >&2
    exit 2
    ;;
esac
stage 1 first.jsonl captions.jsonl --lora $rank --lora-layers $layers --learning-rate 6e-4
stage 2 second.jsonl captions.jsonl --learning-rate 5e-4
head -48 second.jsonl >"$runs/reminder.jsonl"  # so that the captions do not change its stories' voice
stage 3 short-captions.jsonl "$runs/reminder.jsonl" --learning-rate 2e-4

cp "$model"/{adapter_config.json,adapter_model.safetensors,storyteller.json} "../../../hf_visual_logits/models/writers/$size/"
