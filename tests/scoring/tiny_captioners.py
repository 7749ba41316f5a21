"""Tiny image-to-text models with random weights, saved as the Hub keeps them."""

import torch
import transformers as hf

from tests import tiny

_TOWER = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 1, "num_attention_heads": 4}
_VISION = {**_TOWER, "image_size": 32, "patch_size": 16, "initializer_range": 0.2}
_SIZE = {"height": 32, "width": 32}
_ENDS = {"bos_token_id": 1, "eos_token_id": 0, "pad_token_id": 0}
_TEMPLATE = (
    "{% for m in messages %}<|turn|>{% for part in m.content %}{{ part.text or '<image>' }}{% endfor %}{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>{% endif %}"
)


def _text(tokenizer):
    return {**_TOWER, **_ENDS, "vocab_size": len(tokenizer), "initializer_range": 0.2}


def smolvlm(tokenizer):
    marks = ["<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>", "<video>"]
    tokenizer.add_tokens(marks, special_tokens=True)
    config = hf.SmolVLMConfig(
        text_config={"model_type": "llama", **_text(tokenizer)},
        vision_config=_VISION,
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        pad_token_id=0,
    )
    images = hf.SmolVLMImageProcessor(size={"longest_edge": 64}, max_image_size={"longest_edge": 32})
    return config, [hf.SmolVLMProcessor(images, tokenizer, hf.SmolVLMVideoProcessor(), 1, chat_template=_TEMPLATE)]


def blip(tokenizer):
    config = hf.BlipConfig(text_config={**_text(tokenizer), "sep_token_id": 0}, vision_config=_VISION)
    return config, [hf.BlipProcessor(hf.BlipImageProcessor(size=_SIZE), tokenizer)]


def git(tokenizer):
    images = hf.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=_SIZE)
    return hf.GitConfig(vision_config=_VISION, **_text(tokenizer)), [hf.GitProcessor(images, tokenizer)]


def vision_encoder_decoder(tokenizer):
    decoder = hf.GPT2Config(n_embd=32, n_layer=1, n_head=4, vocab_size=len(tokenizer), initializer_range=0.2, **_ENDS)
    config = hf.VisionEncoderDecoderConfig.from_encoder_decoder_configs(
        hf.ViTConfig(**_VISION), decoder, decoder_start_token_id=1, pad_token_id=0
    )
    return config, [hf.ViTImageProcessor(size=_SIZE), tokenizer]


def paligemma(tokenizer):
    images = hf.SiglipImageProcessor(size=_SIZE)
    images.image_seq_length = 4
    processor = hf.PaliGemmaProcessor(images, tokenizer)
    config = hf.PaliGemmaConfig(
        text_config={"model_type": "gemma", "head_dim": 8, "num_key_value_heads": 1, **_text(tokenizer)},
        vision_config={**_VISION, "projection_dim": 32},
        image_token_index=processor.image_token_id,
        projection_dim=32,
    )
    return config, [processor]


def save(family, folder):
    tokenizer = tiny.byte_tokenizer()
    tokenizer.add_special_tokens({"pad_token": "<|end|>"})
    config, processors = family(tokenizer)
    torch.manual_seed(0)
    for part in (hf.AutoModelForImageTextToText.from_config(config), *processors):
        part.save_pretrained(folder)
    return str(folder)
