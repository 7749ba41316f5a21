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
    plain = model.get_text_features(**tokenizer(TEXTS, padding=True, return_tensors="pt")).pooler_output
    assert torch.allclose(load_scorer(clip_folder, dtype="float32").embed_texts(TEXTS), plain, atol=1e-5)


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
