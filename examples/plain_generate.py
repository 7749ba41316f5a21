"""Steer an ordinary `generate()` call: python examples/plain_generate.py PHOTO..."""

import sys

from transformers import AutoModelForCausalLM, AutoTokenizer

from hf_visual_logits import VisualPlanner

model = AutoModelForCausalLM.from_pretrained("openai-community/gpt2")
tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")

planner = VisualPlanner(sys.argv[1:], model, tokenizer)
# Any prompt will do. The planner's own holds each photo's scene, and gives a truer story.
inputs = tokenizer(planner.prompt(), return_tensors="pt")
output = model.generate(**inputs, logits_processor=[planner], max_new_tokens=400)

print(*planner.scenes, sep="\n")
print(tokenizer.decode(output[0, inputs.input_ids.shape[1] :], skip_special_tokens=True).strip())
