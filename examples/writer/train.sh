#!/usr/bin/env bash
# Makes the bundled writers again. It needs no GPU, and goes on from its last checkpoint if it is stopped.
set -euo pipefail
cd "$(dirname "$0")/../.."

train() {
    local size=$1
    shift
    hf-visual-logits train examples/writer/corpus --output "runs/writer-$size" --adapter --contrastive-weight 0 \
        --no-dropout --accumulate 1 --validation-size 12 --save-steps 20 "$@"
    cp "runs/writer-$size"/{adapter_config.json,adapter_model.safetensors,storyteller.json} \
        "hf_visual_logits/models/writers/$size/"
}

# The learning rate falls to zero as the minutes run out, so a faster machine reads more of the corpus.
train large --model HuggingFaceTB/SmolLM2-1.7B-Instruct --lora 4 --lora-layers 12 \
    --batch-size 3 --learning-rate 1.2e-3 --minutes 80
train small --model HuggingFaceTB/SmolLM2-360M-Instruct --lora 8 --lora-layers 20 \
    --batch-size 4 --learning-rate 1e-3 --steps 300
