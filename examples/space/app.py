"""The studio as a Hugging Face Space. Every visitor can reach it, so it is given no folder."""

from hf_visual_logits import Storyteller
from hf_visual_logits.studio.app import Studio

with Studio(Storyteller.from_pretrained()) as studio:
    studio.launch(host="0.0.0.0", port=7860)
    studio.wait()
