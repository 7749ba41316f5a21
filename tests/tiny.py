"""Tiny real models with random weights, and a scorer whose verdicts can be worked out by hand."""

import zlib
from itertools import product

import torch
from PIL import Image
from tokenizers import ByteLevelBPETokenizer, SentencePieceBPETokenizer, Tokenizer
from tokenizers.pre_tokenizers import ByteLevel
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    CLIPConfig,
    CLIPImageProcessor,
    CLIPModel,
    CLIPProcessor,
    CLIPTokenizer,
    PreTrainedTokenizerFast,
)

COLOURS = {"cherry": (255, 0, 0), "grass": (0, 255, 0), "ocean": (0, 0, 255), "lemon": (255, 255, 0)}
WORDS = [*COLOURS, "table", "window", "garden", "friend", "party", "house", "street", "music"]
STORIES = [
    f"We saw the {first} today. Then my friend found a {second}. It was near the {third}!"
    for first, second, third in product(WORDS[:4], WORDS[4:8], WORDS[8:])
]
CHAT_TEMPLATE = (
    "{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)
_SPECIAL = ["<|end|>", "<|turn|>", "<unk>"]
_TEXT = [*STORIES, 'Mr. Lee said "stop." It cost 3.5 or 12? Here is a story: [male] we had fun . 海。'] * 2


def photo(colour):
    return Image.new("RGB", (32, 24), COLOURS[colour])


def album(count):
    return [photo(list(COLOURS)[index % 4]) for index in range(count)]


class ColourScorer:
    """A photo is its colour. A text is the colours of the things that it names, plus a little of its hash."""

    name = "colours"
    logit_scale = 10.0

    def __init__(self):
        self.texts = []

    def embed_images(self, images):
        colours = torch.tensor([image.getpixel((0, 0)) for image in images]) / 255
        return torch.cat([colours, torch.full((len(images), 5), 0.05)], 1)

    def embed_texts(self, texts):
        self.texts += texts
        rows = []
        for text in texts:
            row = 0.1 * torch.randn(8, generator=torch.Generator().manual_seed(zlib.crc32(text.encode())))
            row[3:] *= 3
            row[:3] += torch.tensor([(0, 0, 0), *(rgb for word, rgb in COLOURS.items() if word in text)]).sum(0) / 255
            rows.append(row)
        return torch.stack(rows)


def byte_tokenizer():
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(_TEXT, vocab_size=420, special_tokens=_SPECIAL, show_progress=False)
    return _wrapped(trained)


def sentencepiece_tokenizer():
    trained = SentencePieceBPETokenizer()
    trained.train_from_iterator(_TEXT, vocab_size=220, special_tokens=_SPECIAL, show_progress=False)
    return _wrapped(trained)


def _wrapped(trained):

    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(trained.to_str()),
        bos_token="<|end|>",
        eos_token="<|end|>",
        unk_token="<unk>",
    )


_LLAMA = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
_GROUPED = {**_LLAMA, "num_key_value_heads": 2}
_GPT2 = {"n_embd": 32, "n_layer": 2, "n_head": 4}
_FALCON = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
FAMILIES = {
    "gpt2": {**_GPT2, "resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0},
    "llama": _GROUPED,
    "qwen2": _GROUPED,
    "qwen3": {**_GROUPED, "head_dim": 8},
    "phi3": _GROUPED,
    "opt": {**_FALCON, "ffn_dim": 48, "word_embed_proj_dim": 32, "init_std": 0.2},
    "gpt_neox": _LLAMA,
    "gptj": {**_GPT2, "rotary_dim": 4},
    "falcon": _FALCON,
    "falcon-alibi": {**_FALCON, "alibi": True},
    "mistral": {**_GROUPED, "sliding_window": None},
    "mistral-window": {**_GROUPED, "sliding_window": 4},
    "gemma": {**_GROUPED, "head_dim": 8},
    "gemma2": {**_GROUPED, "head_dim": 8, "sliding_window": 4},
    "gemma3_text": {**_GROUPED, "head_dim": 8, "sliding_window": 4},
    "cohere": _GROUPED,
    "granite": {**_GROUPED, "logits_scaling": 8.0},
    "mpt": {"d_model": 32, "n_heads": 4, "n_layers": 2},
    "gpt_neo": {"hidden_size": 32, "num_layers": 2, "num_heads": 4, "attention_types": [[["global", "local"], 1]]}
    | {"window_size": 4},
    "bloom": {"hidden_size": 32, "n_layer": 2, "n_head": 4},
    "mamba": {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4},
    "mamba2": {"hidden_size": 32, "num_hidden_layers": 2, "num_heads": 4, "head_dim": 16, "n_groups": 1}
    | {"state_size": 4, "chunk_size": 8},
    "lfm2": {**_GROUPED, "layer_types": ["conv", "full_attention"]},
    "qwen3_next": {**_GROUPED, "head_dim": 8, "layer_types": ["linear_attention", "full_attention"]}
    | {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2, "linear_num_value_heads": 4}
    | {"num_experts": 2, "num_experts_per_tok": 1, "moe_intermediate_size": 16, "shared_expert_intermediate_size": 16},
}


def language_model(tokenizer, family="gpt2", seed=0, **changes):
    ends = {"bos_token_id": 0, "eos_token_id": 0, "pad_token_id": None}
    options = {"vocab_size": len(tokenizer), "initializer_range": 0.2, **ends, **FAMILIES[family], **changes}
    torch.manual_seed(seed)
    return AutoModelForCausalLM.from_config(AutoConfig.for_model(family.partition("-")[0], **options)).eval()


def save_clip(folder):
    letters = sorted(ByteLevel.alphabet())
    tokens = [*letters, *(f"{letter}</w>" for letter in letters), "<|startoftext|>", "<|endoftext|>"]
    tokenizer = CLIPTokenizer(vocab={token: index for index, token in enumerate(tokens)}, merges=[])
    text = {**_LLAMA, "vocab_size": len(tokens), "bos_token_id": len(tokens) - 2, "eos_token_id": len(tokens) - 1}
    config = CLIPConfig(
        text_config=text, vision_config={**_LLAMA, "image_size": 32, "patch_size": 16}, projection_dim=16
    )
    torch.manual_seed(0)
    CLIPModel(config).save_pretrained(folder)
    images = CLIPImageProcessor(size={"shortest_edge": 32}, crop_size={"height": 32, "width": 32})
    CLIPProcessor(images, tokenizer).save_pretrained(folder)
    return str(folder)
