import json

import pytest
import torch
from safetensors.torch import load_file

from hf_visual_logits import ContrastiveTrainer, Storyteller
from hf_visual_logits.formats.profile import ModelProfile
from hf_visual_logits.models import adapters
from hf_visual_logits.models.adapters import with_lora
from hf_visual_logits.models.hub import find_profile
from hf_visual_logits.models.loading import load_language_model
from tests import tiny
from tests.training.runs import CORRECTED_ROWS, SCENE_ROWS, assert_same_weights, interrupted_at


@pytest.fixture
def train(command, tmp_path):
    tokenizer = tiny.byte_tokenizer()
    tiny.language_model(tokenizer, "llama").save_pretrained(tmp_path / "base")
    tokenizer.save_pretrained(tmp_path / "base")
    (tmp_path / "corpus").mkdir()
    for name, rows in {"a.jsonl": SCENE_ROWS[:9], "b.jsonl": SCENE_ROWS[9:]}.items():
        (tmp_path / "corpus" / name).write_text("\n".join(map(json.dumps, rows)))

    def run(*more, output="writer"):
        models = ["--model", tmp_path / "base", "--scorer", tmp_path / "never-loaded"]
        return command("train", tmp_path / "corpus", "--output", tmp_path / output, *models, *more)

    return run


@pytest.mark.parametrize("more", [["--contrastive-weight", 0], ["--gradient-checkpointing"]])
def test_scenes_train_a_small_adapter_on_the_upper_layers(train, tmp_path, monkeypatch, more):
    needs_gradient, step = [], ContrastiveTrainer.training_step

    def watch(self, model, *args):
        for layer in model.get_decoder().layers:
            layer.register_forward_hook(lambda _, __, out: needs_gradient.append(out.requires_grad))
        return step(self, model, *args)

    monkeypatch.setattr(ContrastiveTrainer, "training_step", watch)
    status, _, err = train("--steps", 2, "--lora", 2, "--lora-layers", 1, "--adapter", *more)
    assert status == 0, err
    assert needs_gradient[:2] == [False, True]

    folder = tmp_path / "writer"
    files = {"adapter_config.json", "adapter_model.safetensors", "storyteller.json", "training_run.json"}
    assert {path.name for path in folder.iterdir() if path.is_file()} == files
    assert not list(folder.glob("checkpoint-*/model.safetensors"))
    assert find_profile(str(folder)) == ModelProfile(scenes=True)
    weights = load_file(folder / "adapter_model.safetensors")
    assert len(weights) == 2 * 7
    assert all(".layers.1." in name and w.dtype == torch.float16 and w.any() for name, w in weights.items())
    ids = torch.tensor([[5, 6, 7]])
    adapted, base = (load_language_model(path)[0](ids).logits for path in (folder, tmp_path / "base"))
    assert not adapted.equal(base)


def test_corrections_teach_an_adapter_further_and_it_still_names_its_base(train, tmp_path):
    train("--steps", 1, "--lora", 2, "--lora-layers", 1, "--adapter", output="first")
    (tmp_path / "corpus/a.jsonl").write_text("\n".join(map(json.dumps, CORRECTED_ROWS)))
    status, out, err = train("--model", tmp_path / "first", "--adapter", "--learning-rate", 1e-4, "--steps", 2)
    assert status == 0 and "corrections-preferred" in out, err
    first, second = (load_file(tmp_path / name / "adapter_model.safetensors") for name in ("first", "writer"))
    moved = [float((second[name] - weights).abs().max()) for name, weights in first.items()]
    assert 0 < min(moved) <= max(moved) < 1e-3  # Two steps of Adam. A new adapter would be much further off.
    config = json.loads((tmp_path / "writer/adapter_config.json").read_text())
    assert config["base_model_name_or_path"] == str(tmp_path / "base")
    assert "keeps its rank" in train("--model", tmp_path / "first", "--lora", 4, output="other")[2]


@pytest.mark.parametrize(("family", "more"), [("gptj", ["--adapter"]), ("gpt2", [])])  # untied embeddings, and tied
def test_an_adapter_is_taught_further_with_its_added_tokens(train, clip_folder, tmp_path, family, more):
    tokenizer = tiny.byte_tokenizer()
    tiny.language_model(tokenizer, family).save_pretrained(tmp_path / family)
    tokenizer.save_pretrained(tmp_path / family)
    base, _ = load_language_model(tmp_path / family)
    tokenizer.add_tokens(["Zanzibar"])
    base.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    Storyteller(with_lora(base, 2, None), tokenizer, scorer=clip_folder).save_pretrained(tmp_path / "first")

    status, _, err = train("--model", tmp_path / "first", "--steps", 1, *more)
    assert status == 0, err
    model, saved_tokenizer = load_language_model(tmp_path / "writer")
    assert saved_tokenizer.tokenize("Zanzibar") == ["Zanzibar"]
    for layer in ("get_input_embeddings", "get_output_embeddings"):
        torch.testing.assert_close(getattr(model, layer)().weight, getattr(base, layer)().weight, atol=1e-3, rtol=0.01)
    assert "embeddings of its own" in train("--model", tmp_path / "first", "--eight-bit", output="other")[2]


def test_saving_a_trained_adapter_does_not_look_up_its_base(train, monkeypatch):
    monkeypatch.setattr(adapters, "AutoConfig", None)
    assert train("--steps", 1, "--lora", 2, "--adapter")[0] == 0


@pytest.mark.parametrize("more", [[], ["--eight-bit"]])
def test_a_run_on_scenes_resumes(train, tmp_path, more):
    options = ["--steps", 4, "--save-steps", 2, "--batch-size", 2, "--accumulate", 2, "--lora", 2, "--adapter", *more]
    with interrupted_at(3):
        assert train(*options)[0] == 130
    assert "checkpoint-2" in train(*options)[2]
    train(*options, output="unbroken")
    assert_same_weights(*(load_file(tmp_path / name / "adapter_model.safetensors") for name in ("writer", "unbroken")))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--adapter"], "need --lora"),
        (["--eight-bit"], "need --lora"),
        (["--preference-weight", 1], '"rejected"'),
        (["--lora", 2, "--lora-layers", 3], "only 2 layers"),
        (["--objective", "arel"], "objective contrastive"),
        (["--contrastive-weight", "nan"], "0 or more"),
    ],
)
def test_options_that_cannot_work_are_refused(train, tmp_path, options, cause):
    status, _, err = train(*options)
    assert status == 1 and cause in err and not (tmp_path / "writer").exists()
