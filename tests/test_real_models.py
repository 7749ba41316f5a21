"""The real small models. Each is downloaded on first use."""

import json
import os
import re
from importlib.resources import files

import pytest
import torch
from safetensors.torch import save_file
from transformers import AutoModel, AutoModelForCausalLM, AutoProcessor, AutoTokenizer

from hf_visual_logits import Album, Storyteller, VisualPlanner, load_scorer, read_photos
from hf_visual_logits.models.defaults import DEFAULT_SCORER
from hf_visual_logits.photos.images import load_photo
from hf_visual_logits.scoring.scenes import Scene
from hf_visual_logits.scoring.scorer import photo_embeddings, text_embeddings
from tests import plain, tiny

pytestmark = pytest.mark.slow

SIGLIP = "google/siglip-base-patch16-224"
PHOTOS = [str(files("skimage.data") / name) for name in ("chelsea.png", "coffee.png", "rocket.jpg")]
CAPTIONS = ["a cat", "a cup of coffee", "a rocket on its launch pad"]
WORDS = ["cat", "kitten", "pet", "coffee", "cup", "espresso", "rocket", "launch", "tower", *tiny.WORDS]
WORDS += ["beach", "wedding", "snow", "car", "train", "church", "river", "horse", "cake", "game", "book", "shoes"]


@pytest.fixture(scope="module")
def siglip():
    return load_scorer(SIGLIP, device="cpu", dtype="float32")


def cosines(scorer, texts=CAPTIONS):
    return text_embeddings(scorer, texts) @ photo_embeddings(scorer, PHOTOS).T


def test_the_default_scorer_reads_texts_as_transformers_tokenizer_has_them():
    scorer, tokenizer = load_scorer(device="cpu", dtype="float32"), AutoTokenizer.from_pretrained(DEFAULT_SCORER)
    texts = ["a photo of a cat.", "  zoë's 2nd café,\n海 🎂 ", ""]
    ids = tokenizer(texts, padding="max_length", max_length=64, return_tensors="pt").input_ids
    assert torch.allclose(scorer.embed_texts(texts), scorer.model.get_text_features(ids).pooler_output, atol=1e-4)


@pytest.mark.parametrize("beta", [0.01, 2.0])
def test_the_paper_preset_picks_the_plain_versions_tokens(siglip, beta):
    model = AutoModelForCausalLM.from_pretrained("openai-community/gpt2")
    tokenizer, processor = (
        AutoTokenizer.from_pretrained(model.name_or_path),
        AutoProcessor.from_pretrained(SIGLIP),
    )
    inputs = tokenizer("This morning I looked at the", return_tensors="pt")
    prompt = inputs.input_ids[0].tolist()
    settings = {"num_candidates": 12, "degeneration_penalty": beta}  # Each candidate is a pass of the scorer.
    planner = VisualPlanner(PHOTOS, model, tokenizer, scorer=siglip, preset="paper", **settings)
    story = model.generate(**inputs, logits_processor=[planner], max_new_tokens=2)[0, len(prompt) :].tolist()

    def embed(text):
        ids = processor(text=[text], padding="max_length", max_length=64, return_tensors="pt").input_ids
        return siglip.model.get_text_features(ids).pooler_output[0]

    pixels = processor(images=list(map(load_photo, PHOTOS)), return_tensors="pt").pixel_values
    photos = siglip.model.get_image_features(pixels).pooler_output.detach()
    for at, token in enumerate(story):
        options = {"photo": 0, "k": 12, "scale": siglip.logit_scale, "beta": beta}
        scores = plain.paper_scores(model, tokenizer, embed, photos, prompt, story[:at], **options)
        assert token == max(scores, key=scores.get)


def test_a_real_model_is_steered_to_the_photos_words(siglip):
    teller = Storyteller.from_pretrained("openai-community/gpt2", scorer=siglip, dtype="float32", lexicon=WORDS)
    story = teller.tell(PHOTOS)
    assert story.finished and len(story.sentences) == 3
    named = [any(word in s.text.lower() for word in WORDS[3 * s.image : 3 * s.image + 3]) for s in story.sentences]
    assert sum(named) >= 2, story.text


def test_the_default_tells_from_scenes_and_embeds_no_word_list(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_VISUAL_LOGITS_CACHE", str(tmp_path))
    teller = Storyteller.from_pretrained()
    named = teller.tell(PHOTOS, instruction="A weekend with Nadia.")
    assert "Nadia" in named.text
    assert all(subject in scene for subject, scene in zip(("cat", "coffee", "rocket"), named.scenes, strict=True))
    unrelated = teller.tell(PHOTOS)
    for subject, sentence in zip(("cat", "coffee", "rocket"), unrelated.sentences, strict=True):
        assert subject in sentence.text, unrelated.text
    for subject, caption in zip(("cat", "coffee", "rocket"), teller.caption(PHOTOS), strict=True):
        assert subject in caption and not re.search(r"\b(we|my|our|day)\b", caption.lower()), caption
    (caption,) = teller.caption(Album((None,), (Scene("a man", "skiing", ("skis",), "on a ski slope"),)))
    assert caption.startswith("A man is skiing"), caption

    launch = [str(files("skimage.data") / name) for name in ("rocket.jpg", "astronaut.png", "hubble_deep_field.jpg")]
    story = teller.tell(launch)
    assert list(tmp_path.glob("lexicon*")) == []
    assert story.finished and story.title != "A photo story"
    for words, sentence in zip(("rocket|launch", "posed|picture|photo", "stars"), story.sentences, strict=True):
        assert re.search(words, sentence.text), story.text
    assert not any(character.isdigit() for character in story.text)


def test_the_check_finds_a_small_thing_by_its_region():
    album = read_photos(PHOTOS)
    shown = {phrase: [p > 0.5 for p in album.shows(phrase)] for phrase in ("a cat", "a spoon", "a bicycle")}
    assert shown == {"a cat": [True, False, False], "a spoon": [False, True, False], "a bicycle": [False] * 3}


def test_a_text_only_model_answers_questions_from_the_photo():
    name = "HuggingFaceTB/SmolLM2-360M-Instruct"
    model, tokenizer = AutoModelForCausalLM.from_pretrained(name, dtype="float32"), AutoTokenizer.from_pretrained(name)
    planner = VisualPlanner(PHOTOS[0], model, tokenizer)
    for question, expected in (("Is there a cat?", "Yes"), ("Is there a dog?", "No"), ("Can you see a car?", "No")):
        inputs = tokenizer(planner.prompt([{"role": "user", "content": question}]), return_tensors="pt")
        output = model.generate(**inputs, logits_processor=[planner], max_new_tokens=1)
        assert tokenizer.decode(output[0, -1]) == expected, question


@pytest.fixture(scope="module")
def converted_siglip(tmp_path_factory):
    """SigLIP's weights under open_clip's names."""
    import open_clip

    old = AutoModel.from_pretrained(SIGLIP).state_dict()
    head = "vision_model.head"
    new = {
        "logit_scale": old["logit_scale"][0],
        "logit_bias": old["logit_bias"][0],
        "text.token_embedding.weight": old["text_model.embeddings.token_embedding.weight"],
        "text.positional_embedding": old["text_model.embeddings.position_embedding.weight"],
        "visual.trunk.pos_embed": old["vision_model.embeddings.position_embedding.weight"][None],
        "visual.trunk.attn_pool.latent": old[f"{head}.probe"],
    }
    names = {
        "text.ln_final": "text_model.final_layer_norm",
        "text.text_projection": "text_model.head",
        "visual.trunk.patch_embed.proj": "vision_model.embeddings.patch_embedding",
        "visual.trunk.norm": "vision_model.post_layernorm",
        "visual.trunk.attn_pool.proj": f"{head}.attention.out_proj",
        "visual.trunk.attn_pool.norm": f"{head}.layernorm",
        "visual.trunk.attn_pool.mlp.fc1": f"{head}.mlp.fc1",
        "visual.trunk.attn_pool.mlp.fc2": f"{head}.mlp.fc2",
    }
    parts = ("layer_norm1", "layer_norm2", "self_attn.out_proj", "mlp.fc1", "mlp.fc2")
    towers = {
        "text_model": ("text.transformer.resblocks", "in_proj_", "ln_1 ln_2 attn.out_proj mlp.c_fc mlp.c_proj"),
        "vision_model": ("visual.trunk.blocks", "qkv.", "norm1 norm2 attn.proj mlp.fc1 mlp.fc2"),
    }
    for kind in ("weight", "bias"):
        for tower, (blocks, qkv, renamed) in towers.items():
            for layer in range(12):
                source, target = f"{tower}.encoder.layers.{layer}", f"{blocks}.{layer}"
                names |= {f"{target}.{to}": f"{source}.{of}" for to, of in zip(renamed.split(), parts, strict=True)}
                new[f"{target}.attn.{qkv}{kind}"] = torch.cat(
                    [old[f"{source}.self_attn.{p}_proj.{kind}"] for p in "qkv"]
                )
        new |= {f"{to}.{kind}": old[f"{of}.{kind}"] for to, of in names.items()}
        query, keys_and_values = old[f"{head}.attention.in_proj_{kind}"].split([768, 1536])
        new |= {f"visual.trunk.attn_pool.q.{kind}": query, f"visual.trunk.attn_pool.kv.{kind}": keys_and_values}

    folder = tmp_path_factory.mktemp("siglip")
    save_file({name: tensor.clone() for name, tensor in new.items()}, folder / "open_clip_model.safetensors")
    config = open_clip.get_model_config("ViT-B-16-SigLIP")
    config["text_cfg"]["act_kwargs"], config["vision_cfg"]["timm_model_name"] = (
        {"approximate": "tanh"},
        "vit_base_patch16_siglip_224",
    )
    images = {"mean": [0.5] * 3, "std": [0.5] * 3, "interpolation": "bicubic", "resize_mode": "squash"}
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config, "preprocess_cfg": images}))
    AutoTokenizer.from_pretrained(SIGLIP).save_pretrained(folder)
    return f"local-dir:{folder}"


def test_both_back_ends_score_alike_on_siglips_weights(siglip, converted_siglip):
    other = load_scorer(converted_siglip, device="cpu", dtype="float32")
    texts = [*CAPTIONS, "we walked and " * 40 + "saw a cat"]
    assert other.logit_scale == pytest.approx(siglip.logit_scale)
    assert cosines(siglip).argmax(1).tolist() == [0, 1, 2]
    torch.testing.assert_close(cosines(other, texts), cosines(siglip, texts), atol=3e-3, rtol=0)


@pytest.mark.skipif(not os.environ.get("HF_VISUAL_LOGITS_REAL_CLIP"), reason="set HF_VISUAL_LOGITS_REAL_CLIP=1")
@pytest.mark.parametrize("name", ["openai/clip-vit-base-patch32", "open_clip:ViT-B-32/openai"])
def test_real_clip_matches_captions_to_photos(name):
    assert cosines(load_scorer(name)).argmax(1).tolist() == [0, 1, 2]
