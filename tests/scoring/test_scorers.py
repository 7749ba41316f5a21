import json

import open_clip
import pytest
import torch
from safetensors.torch import save_model
from transformers import AutoModel, AutoTokenizer

from hf_visual_logits import Scorer, Storyteller, load_scorer
from tests import tiny

TEXTS = ["we saw a", "we saw a cat", "We saw a  CAR", "", "it rained", "we saw a cat"]


def test_clips_shared_prefix_equals_full_passes(clip_folder):
    model, tokenizer = AutoModel.from_pretrained(clip_folder), AutoTokenizer.from_pretrained(clip_folder)
    scorer = load_scorer(clip_folder, dtype="float32")
    # What is kept from one call is, for the next: part of its prefix, more than all of it, a whole text, and no use.
    growing = [["we saw a", "we saw it"], ["we saw a cat", "we saw a car"], ["we saw"], ["we saw"], ["it rained"]]
    for texts in [TEXTS, *growing, TEXTS]:
        plain = model.get_text_features(**tokenizer(texts, padding=True, return_tensors="pt")).pooler_output
        assert torch.allclose(scorer.embed_texts(texts), plain, atol=1e-5)


def test_clip_reads_only_what_a_story_has_gained_since_the_last_step(clip_folder):
    scorer, read = load_scorer(clip_folder, dtype="float32"), []
    scorer.embed_texts(["it rained"])
    embedding = scorer.model.text_model.embeddings.token_embedding
    with embedding.register_forward_pre_hook(lambda _, inputs: read.append(len(inputs[0]))):
        for story in ("we saw it " * 4, "we saw it " * 4 + "and "):
            scorer.embed_texts([f"{story}a", f"{story}i"])
    assert read[1] < read[0] / 2


@pytest.fixture(scope="module")
def open_clip_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("open_clip")
    vision = {"image_size": 32, "layers": 1, "width": 64, "patch_size": 16}
    config = {"embed_dim": 8, "vision_cfg": vision, "text_cfg": {"width": 16, "heads": 2, "layers": 1}}
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    save_model(open_clip.CLIP(**config), folder / "open_clip_model.safetensors")
    return f"local-dir:{folder}"


@pytest.mark.parametrize("back_end", ["clip_folder", "open_clip_folder"])
def test_a_text_too_long_loses_its_beginning(request, back_end):
    scorer = load_scorer(request.getfixturevalue(back_end), dtype="float32")
    middle = " we saw it" * 40
    cat, other_start, dog = scorer.embed_texts([f"one{middle} cat", f"two{middle} cat", f"one{middle} dog"])
    assert isinstance(scorer, Scorer)
    assert torch.allclose(cat, other_start) and not torch.allclose(cat, dog)


def test_a_story_longer_than_the_scorers_context(model, tokenizer, clip_folder):
    teller = Storyteller(model, tokenizer, scorer=clip_folder, preset="paper", num_candidates=4, max_sentence_words=8)
    story = teller.tell(tiny.album(4))
    assert story.finished and len(story.text) > 100


def test_a_scorer_is_loaded_once(clip_folder):
    assert load_scorer(clip_folder) is load_scorer(clip_folder)


def test_an_open_clip_name_without_weights_is_refused(open_clip_folder, tmp_path):
    with pytest.raises(OSError, match="names no weights"):
        load_scorer("open_clip:ViT-B-32")
    config = open_clip_folder.removeprefix("local-dir:") + "/open_clip_config.json"
    (tmp_path / "open_clip_config.json").symlink_to(config)
    with pytest.raises(OSError, match="cannot load the scorer"):
        load_scorer(f"local-dir:{tmp_path}")


def test_a_language_model_is_no_scorer(model_folder):
    with pytest.raises(OSError, match="not CLIP or SigLIP"):
        load_scorer(model_folder)
