#!/usr/bin/env bash
# Makes the bundled writer again. It needs no GPU, and goes on from its last checkpoint if it is stopped.
set -euo pipefail
cd "$(dirname "$0")/../.."

# The learning rate falls to zero as the minutes run out, so a faster machine reads more of the corpus.
hf-visual-logits train examples/writer/corpus --output runs/writer --model HuggingFaceTB/SmolLM2-360M-Instruct \
    --lora 16 --lora-layers 16 --adapter --contrastive-weight 0 --no-dropout --batch-size 2 --accumulate 2 \
    --learning-rate 7e-4 --minutes 68 --validation-size 12 --save-steps 20
cp runs/writer/{adapter_config.json,adapter_model.safetensors,storyteller.json} hf_visual_logits/telling/writer/
