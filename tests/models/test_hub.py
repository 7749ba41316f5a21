"""The Hub's options, tried on a cache that is filled by hand, so that nothing is downloaded."""

import shutil

import pytest
import torch
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError
from peft import LoraConfig, get_peft_model

from hf_visual_logits import load_scorer
from hf_visual_logits.models.hub import explaining_failure
from hf_visual_logits.models.loading import load_language_model
from hf_visual_logits.scoring import scorer as scorers
from tests import tiny
from tests.scoring.test_scorer_families import save_open_clip

IDS = torch.tensor([[5, 6, 7]])


@pytest.fixture
def hub(tmp_path):
    return {"cache_dir": tmp_path / "cache", "local_files_only": True, "token": False}


def put_in_cache(hub, name, revision, folder):
    repository, commit = hub["cache_dir"] / f"models--{name.replace('/', '--')}", revision.encode().hex().zfill(40)
    shutil.copytree(folder, repository / "snapshots" / commit)
    (repository / "refs").mkdir(exist_ok=True)
    (repository / "refs" / revision).write_text(commit)


def test_the_hubs_options_reach_a_scorer(hub, clip_folder, monkeypatch):
    monkeypatch.setattr(scorers, "_loaded", {})  # One that other tests have used rounds otherwise, by its kept prefix.
    put_in_cache(hub, "us/scorer", "v2", clip_folder)
    scorer = load_scorer("us/scorer", revision="v2", **hub)
    assert scorer.embed_texts(["a cat"]).equal(load_scorer(clip_folder).embed_texts(["a cat"]))
    with pytest.raises(OSError, match="cannot load the scorer 'us/scorer'"):
        load_scorer("us/scorer", revision="v3", **hub)
    with pytest.raises(TypeError, match="'revison'"):
        load_scorer("us/scorer", revison="v2", **hub)


def test_the_hubs_options_reach_open_clip(hub, tmp_path):
    (folder := tmp_path / "scorer").mkdir()
    model = save_open_clip("clipa", folder)
    put_in_cache(hub, "us/scorer", "v2", folder)
    scorer = load_scorer("hf-hub:us/scorer", dtype="float32", revision="v2", **hub)
    assert all(map(torch.equal, scorer.model.parameters(), model.parameters()))
    with pytest.raises(OSError, match="name its repository"):
        load_scorer("open_clip:ViT-B-32/openai", **hub)


def test_the_hubs_options_reach_a_language_model(hub, model, model_folder):
    put_in_cache(hub, "us/writer", "v2", model_folder)
    loaded, _ = load_language_model("us/writer", revision="v2", **hub)
    assert torch.allclose(loaded(IDS).logits, model(IDS).logits)


def test_an_adapters_revision_is_not_asked_of_its_base(hub, tokenizer, model_folder, tmp_path):
    lora = LoraConfig(r=2, init_lora_weights=False, fan_in_fan_out=True)
    adapted = get_peft_model(tiny.language_model(tokenizer), lora).eval()
    adapted.peft_config["default"].base_model_name_or_path = "us/base"
    adapted.save_pretrained(tmp_path / "adapter", save_embedding_layers=False)
    put_in_cache(hub, "us/base", "main", model_folder)
    put_in_cache(hub, "us/adapter", "v2", tmp_path / "adapter")
    loaded, its_tokenizer = load_language_model("us/adapter", revision="v2", **hub)
    assert torch.allclose(loaded(IDS).logits, adapted(IDS).logits, atol=1e-5)
    assert its_tokenizer.get_vocab() == tokenizer.get_vocab() and not loaded.training


@pytest.mark.parametrize(
    ("kind", "advice"),
    [(GatedRepoError, "Ask for access at https://huggingface.co/us/writer"), (RepositoryNotFoundError, "is private")],
)
def test_the_advice_for_a_gated_or_private_model_is_kept(kind, advice):
    with pytest.raises(OSError, match=f"{advice}.*hf auth login") as raised, explaining_failure("model", "us/writer"):
        raise OSError("As transformers wraps it.\nMore lines.") from kind.__new__(kind)
    assert "\n" not in str(raised.value)
