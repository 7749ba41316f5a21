"""The captioner back end for transformers' image-to-text models."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any

import torch
import transformers
from PIL import Image
from torch import Tensor

from ..extras import from_extra
from ..models.hub import HubOptions
from ..models.placement import safe_dtype
from ..text.sentences import find_sentences

REQUEST = "Describe this photo in one short sentence."
_MAX_TOKENS = 60
# Models without a chat template that must be told their task all the same.
_TASKS = {"paligemma": "<image>caption en", "florence2": "<CAPTION>", "instructblip": REQUEST}
# Cutting a photo into tiles multiplies the work, for detail that one sentence has no room for.
_TILING_SWITCHES = ("do_image_splitting", "crop_to_patches", "do_pan_and_scan")


class TransformersCaptioner:
    """Writes greedily, up to the end of the first sentence."""

    def __init__(self, name: str, device: torch.device, dtype: torch.dtype, hub: HubOptions) -> None:
        config = transformers.AutoConfig.from_pretrained(name, **hub)
        if type(config) not in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            raise ValueError(f"it is a {config.model_type} model, not an image-to-text one")
        if config.model_type == "smolvlm":
            with from_extra("captioner", "SmolVLM"):
                import num2words  # noqa: F401 (for its processor)
        self.name = name
        self._processor = transformers.AutoProcessor.from_pretrained(name, **hub)
        if isinstance(self._processor, transformers.ProcessorMixin):
            self._images, self._tokenizer = self._processor.image_processor, self._processor.tokenizer
            self._template = self._processor.chat_template
        else:  # A vision-encoder-decoder has the two parts, and no processor that joins them.
            self._images = transformers.AutoImageProcessor.from_pretrained(name, **hub)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, **hub)
            self._template = None
        for switch in _TILING_SWITCHES:
            if hasattr(self._images, switch):
                setattr(self._images, switch, False)
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        self.model = transformers.AutoModelForImageTextToText.from_pretrained(
            name, dtype=safe_dtype(dtype, config.model_type), device_map=device, **hub
        ).eval()
        self._lock = Lock()  # Padding changes the tokenizer's state, which threads share.

    @torch.no_grad()
    def __call__(self, images: Sequence[Image.Image]) -> list[str]:
        with self._lock:
            inputs = self._inputs(list(images)).to(self.model.device, self.model.dtype)
            answers = _Answers(self._tokenizer, inputs.get("input_ids"))
            ids = self.model.generate(
                **inputs,
                do_sample=False,
                num_beams=1,
                num_return_sequences=1,
                max_new_tokens=_MAX_TOKENS,
                stopping_criteria=transformers.StoppingCriteriaList([answers]),
            )
            return answers.texts(ids)

    def _inputs(self, images: list[Image.Image]) -> Any:
        if self._template:
            ask = {"type": "text", "text": REQUEST}
            return self._processor.apply_chat_template(
                [[{"role": "user", "content": [{"type": "image", "image": image}, ask]}] for image in images],
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
                processor_kwargs={"padding": True, "padding_side": "left"},
                **({"enable_thinking": False} if "enable_thinking" in str(self._template) else {}),
            )
        if task := _TASKS.get(self.model.config.model_type):
            return self._processor(images=images, text=[task] * len(images), return_tensors="pt")
        return self._images(images=images, return_tensors="pt")


@dataclass
class _Answers(transformers.StoppingCriteria):
    """Reads what the model has written, and stops a row once it has gone past its first sentence."""

    tokenizer: Any
    prompts: Tensor | None

    def texts(self, ids: Tensor) -> list[str]:
        # A decoder repeats its prompt. An encoder-decoder does not.
        if self.prompts is not None and ids[:, : self.prompts.shape[1]].equal(self.prompts):
            ids = ids[:, self.prompts.shape[1] :]
        return [text.strip() for text in self.tokenizer.batch_decode(ids, skip_special_tokens=True)]

    def __call__(self, input_ids: Tensor, scores: Any, **kwargs: Any) -> Tensor:
        # Only what follows a full stop shows that it is one: "3." may go on as "3.5".
        found = map(find_sentences, self.texts(input_ids))
        return torch.tensor([bool(f.spans) and f.spans[0][1] < len(f.text) for f in found], device=input_ids.device)
