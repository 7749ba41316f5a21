"""Each family of scorers, with random weights, against its own library's computation."""

import json
from string import ascii_lowercase

import open_clip
import pytest
import torch
import transformers as hf
from PIL import Image
from safetensors.torch import save_model
from tokenizers.pre_tokenizers import ByteLevel
from tokenizers.processors import TemplateProcessing

from hf_visual_logits import load_scorer
from tests import tiny

TEXTS = ["we saw a", "The Cherry.", "", "my friend", "we saw a"]
IMAGES = [Image.effect_mandelbrot(size, (-2, -1, 1, 1), 20).convert("RGB") for size in ((90, 30), (40, 70))]
CONTEXT = 16
_TOWER = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
_SIZE = {"height": 32, "width": 32}


def cased_tokenizer(template):
    tokenizer = tiny.byte_tokenizer()
    tokenizer.backend_tokenizer.pre_tokenizer = ByteLevel(add_prefix_space=True)  # A word is one token anywhere.
    marks = {"bos_token": "<s>", "eos_token": "</s>", "sep_token": "</s>", "cls_token": "<cls>", "pad_token": "<|end|>"}
    tokenizer.add_special_tokens(marks)
    ends = [(mark, tokenizer.convert_tokens_to_ids(mark)) for mark in ("<s>", "</s>")]
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(template, special_tokens=ends)
    return tokenizer


def text_config(tokenizer):
    ends = {name: getattr(tokenizer, name) for name in ("bos_token_id", "eos_token_id", "pad_token_id")}
    return {**_TOWER, **ends, "vocab_size": len(tokenizer), "max_position_embeddings": CONTEXT}


def siglip2_fixed_size():
    tokenizer = cased_tokenizer("$A </s>")
    vision = {**_TOWER, "image_size": 32, "patch_size": 16}
    config = hf.SiglipConfig(text_config=text_config(tokenizer), vision_config=vision)
    return config, hf.SiglipProcessor(hf.SiglipImageProcessor(size=_SIZE), tokenizer)


def siglip2_naflex():
    tokens = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>", "▁", ".", *ascii_lowercase]
    vocab = {token: index for index, token in enumerate(tokens)}
    tokenizer = hf.Siglip2Tokenizer(vocab, add_eos_token=True, padding_side="right")
    config = hf.Siglip2Config(text_config=text_config(tokenizer), vision_config=_TOWER)
    return config, hf.Siglip2Processor(hf.Siglip2ImageProcessor(), tokenizer)


def metaclip2():
    tokenizer = cased_tokenizer("<s> $A </s>")
    vision = {**_TOWER, "image_size": 32, "patch_size": 16}
    config = hf.MetaClip2Config(text_config=text_config(tokenizer), vision_config=vision, projection_dim=16)
    return config, hf.CLIPProcessor(hf.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=_SIZE), tokenizer)


@pytest.mark.parametrize("family", [siglip2_fixed_size, siglip2_naflex, metaclip2])
def test_siglip_2_and_metaclip_2_equal_transformers_own_computation(family, tmp_path):
    config, processor = family()
    torch.manual_seed(0)
    model = hf.AutoModel.from_config(config).eval()
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    scorer = load_scorer(tmp_path, dtype="float32")

    texts = TEXTS if family is metaclip2 else [text.lower() for text in TEXTS]
    inputs = processor(text=texts, images=IMAGES, padding="max_length", max_length=CONTEXT, return_tensors="pt")
    own = model(**{name: value for name, value in inputs.items() if name not in ("attention_mask", "token_type_ids")})
    ours = torch.cosine_similarity(scorer.embed_texts(TEXTS)[:, None], scorer.embed_images(IMAGES), dim=-1)
    assert torch.allclose(ours, own.text_embeds @ own.image_embeds.T, atol=1e-5)
    assert scorer.logit_scale == pytest.approx(model.logit_scale.exp().item())

    cat, other_start, dog = scorer.embed_texts(
        [f"{a}{' we saw' * CONTEXT} {b}" for a, b in (("one", "cat"), ("two", "cat"), ("one", "dog"))]
    )
    assert cat.equal(other_start) and not torch.allclose(cat, dog)
    assert load_scorer(tmp_path, dtype="bfloat16").embed_images(IMAGES).isfinite().all()


_OWN_TOKENIZER = {"hf_tokenizer_name": "in the folder", "vocab_size": 430}
_BIDIRECTIONAL = {**_OWN_TOKENIZER, "no_causal_mask": True, "pool_type": "last"}
# Each tower's settings, its tokenizer's template, and how many tokens of a row are not the text's.
TOWERS = {
    "clip": ({}, None, 2),
    "coca": ({"embed_cls": True, "output_tokens": True}, None, 2),
    "siglip": ({**_BIDIRECTIONAL, "tokenizer_kwargs": {"clean": "canonicalize"}}, "$A </s>", 1),
    "clipa": ({**_BIDIRECTIONAL, "tokenizer_kwargs": {"strip_sep_token": True}}, "<s> $A </s>", 2),
    "clips": ({**_BIDIRECTIONAL, "tokenizer_mode": "clips"}, "<s> $A </s>", 3),
    "worldwide": ({**_OWN_TOKENIZER, "pool_type": "eos"}, "<s> $A </s>", 2),
    "modern": ({**_OWN_TOKENIZER, "text_arch": "modern", "variable_text": True, "pool_type": "map"}, "<s> $A </s>", 2),
    "roberta": ({**_OWN_TOKENIZER, "hf_pooler_type": "mean_pooler", "hf_model_pretrained": False}, "<s> $A </s>", 2),
}


def save_open_clip(tower, folder):
    settings, template, _ = TOWERS[tower]
    text = {"width": 16, "heads": 2, "layers": 1, "context_length": CONTEXT, **settings}
    vision = {"image_size": 32, "layers": 1, "width": 64, "patch_size": 16}
    config = {"embed_dim": 16, "vision_cfg": vision, "text_cfg": text, "custom_text": tower != "clip"}
    if template:
        (tokenizer := cased_tokenizer(template)).save_pretrained(folder)
        text["eos_id"] = tokenizer.eos_token_id
    if tower == "coca":
        vision |= {"attentional_pool": True, "attn_pooler_heads": 2, "output_tokens": True}
        config["multimodal_cfg"] = {"width": 16, "heads": 2, "layers": 1, "context_length": CONTEXT}
    if tower == "roberta":
        hf.RobertaConfig(**_TOWER, vocab_size=430, pad_token_id=0).save_pretrained(folder / "tower")
        text["hf_model_name"] = str(folder / "tower")
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    torch.manual_seed(0)
    model = open_clip.create_model(f"local-dir:{folder}", pretrained_text=False).eval()
    save_model(model, folder / "open_clip_model.safetensors")
    return model


@pytest.mark.parametrize("tower", TOWERS)
def test_each_open_clip_text_tower_equals_its_own_encode_text(tower, tmp_path):
    model, name = save_open_clip(tower, tmp_path), f"local-dir:{tmp_path}"
    tokenizer, scorer = open_clip.get_tokenizer(name), load_scorer(name, dtype="float32")
    assert torch.allclose(scorer.embed_texts(TEXTS), model.encode_text(tokenizer(TEXTS)), atol=1e-5)

    room = CONTEXT - TOWERS[tower][2]
    fits = " ".join([*["a"] * (room - 1), "the"])
    assert len(tokenizer.encode(fits)) == room
    ours = scorer.embed_texts([fits, f"my friend found {fits}"])
    assert torch.allclose(ours, model.encode_text(tokenizer([fits, fits])), atol=1e-5)
