"""Bring a model of your own, which learns from worked examples: python examples/larger_model.py FOLDER [MODEL]"""

import sys

from hf_visual_logits import Storyteller

folder, model, *_ = [*sys.argv[1:], "HuggingFaceTB/SmolLM2-1.7B-Instruct"]

# accelerate spreads the model over the GPUs and memory that there are. `fast` runs it only once a token.
teller = Storyteller.from_pretrained(model, preset="fast", dtype="bfloat16", device_map="auto")
story = teller.tell(folder, instruction="Tell it as a postcard to my grandmother.")
for sentence in story.sentences:
    print(f"{sentence.photo}: {sentence.text}")
