import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

from hf_visual_logits import ContrastiveTrainer
from hf_visual_logits.text.written_forms import to_vist_form
from hf_visual_logits.training.run_folder import RunFolder
from tests import tiny
from tests.training.runs import assert_same_weights, interrupted_at


@pytest.fixture
def train(command, model_folder, clip_folder, tmp_path):
    (tmp_path / "corpus.txt").write_text(
        "\n".join(to_vist_form(s).replace("my friend", "[male]") for s in tiny.STORIES)
    )
    (tmp_path / "words.txt").write_text("\n".join(tiny.WORDS))

    def run(*more, output="model", corpus="corpus.txt"):
        models = ["--model", model_folder, "--scorer", clip_folder, "--lexicon", tmp_path / "words.txt"]
        return command("train", tmp_path / corpus, "--output", tmp_path / output, *models, *more)

    return run


def test_a_model_trained_on_vist_form_tells_normal_prose(train, command, albums_file, clip_folder, tmp_path):
    status, out, _ = train("--steps", 120, "--learning-rate", 0.01, "--keep-checkpoints", 2, "--save-steps", 30)
    assert status == 0 and "validation perplexity" in out and "validation self-similarity" in out
    assert len(list((tmp_path / "model").glob("checkpoint-*"))) == 2
    options = ["--model", tmp_path / "model", "--scorer", clip_folder, "--set", f"lexicon={tmp_path / 'words.txt'}"]
    photos = [tmp_path / "grass.png", tmp_path / "ocean.png", tmp_path / "lemon.png"]
    _, story, _ = command("tell", *photos, *options, "--names", "male=Sam", "--preset", "fast")
    assert story.startswith("We saw the ") and ". Then Sam found a " in story and " ." not in story


@pytest.mark.parametrize("options", [["--lora", 2], ["--no-cues"], ["--objective", "mle"]])
def test_the_folder_loads_and_records_whether_it_takes_cues(train, model, tmp_path, options):
    assert train("--steps", 3, *options)[0] == 0
    trained = AutoModelForCausalLM.from_pretrained(tmp_path / "model")
    assert not trained.transformer.h[0].mlp.c_fc.weight.equal(model.transformer.h[0].mlp.c_fc.weight)
    card = json.loads((tmp_path / "model" / "storyteller.json").read_text())
    assert (card["cue_template"] is None) == (options == ["--no-cues"])


def test_minutes_cap_a_run(train, tmp_path):
    assert train("--steps", 100000, "--minutes", 0.005)[0] == 0
    assert json.loads((tmp_path / "model" / "training_run.json").read_text())["result"]["steps"] < 100000


def test_an_interrupted_run_resumes_from_its_last_whole_checkpoint(train, tmp_path):
    options = ["--steps", 6, "--save-steps", 2, "--keep-checkpoints", 3]
    with interrupted_at(5):
        assert train(*options)[0] == 130
    (tmp_path / "model" / "checkpoint-4" / "trainer_state.json").write_text('{"global')
    assert "other seed" in train(*options, "--seed", 1)[2]
    assert "checkpoint-2" in train(*options)[2]
    train(*options, output="unbroken")
    assert_same_weights(*(load_file(tmp_path / name / "model.safetensors") for name in ("model", "unbroken")))


def test_another_model_is_not_overwritten_unasked(train, model, tmp_path):
    model.save_pretrained(tmp_path / "model")
    before = (tmp_path / "model" / "model.safetensors").read_bytes()
    assert "--overwrite" in train("--steps", 1)[2]
    assert (tmp_path / "model" / "model.safetensors").read_bytes() == before
    status, _, err = train("--steps", 1, "--overwrite")
    assert status == 0 and "replaced-1" in err
    assert (tmp_path / "model" / "replaced-1" / "model.safetensors").read_bytes() == before


def test_overwrite_deletes_only_what_a_run_wrote(train, tmp_path):
    folder = tmp_path / "model"
    others = ["tsconfig.json", "tokenizer.py", "vocab.tsv", "mine.safetensors", "checkpoint-list.txt", "reward/notes"]
    (folder / "reward").mkdir(parents=True)
    for name in others:
        (folder / name).write_text("mine")
    assert train("--steps", 2)[0] == 0
    (folder / "checkpoint-best").mkdir()
    assert train("--steps", 1, "--overwrite", "--lexicon", tmp_path / "typo.txt")[0] == 1
    assert (folder / "model.safetensors").exists()

    assert train("--steps", 1, "--overwrite", "--lora", 2, "--adapter")[0] == 0
    assert [(folder / name).read_text() for name in others] == ["mine"] * len(others)
    assert not any((folder / name).exists() for name in ("model.safetensors", "config.json", "checkpoint-2"))
    assert [path.name for path in (folder / "replaced-1").iterdir()] == ["checkpoint-best"]


def test_a_second_run_on_one_folder_is_refused(train, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "model")
    with RunFolder(tmp_path / "model").locked():
        status, _, err = train("--steps", 1, "--overwrite", output="link")
    assert status == 1 and "another run is writing" in err


def test_a_run_of_format_1_resumes_with_its_own_scorer(train, command, model_folder, clip_folder, tmp_path):
    with interrupted_at(2):
        train("--steps", 3, "--save-steps", 2)
    record = json.loads((Path(__file__).parents[1] / "formats" / "training_run_1.json").read_text())
    record["recipe"] |= {"model": model_folder, "scorer": clip_folder, "lexicon": str(tmp_path / "words.txt")}
    (tmp_path / "model" / "training_run.json").write_text(json.dumps(record))
    assert "other scorer" in train("--steps", 3, "--scorer", shutil.copytree(clip_folder, tmp_path / "other"))[2]

    options = ["--output", tmp_path / "model", "--model", model_folder, "--lexicon", tmp_path / "words.txt"]
    status, _, err = command("train", tmp_path / "corpus.txt", *options, "--steps", 3)
    assert status == 0 and "Resuming from" in err


def test_under_lora_the_frozen_weights_are_halved_and_the_merge_is_not(train, model, tmp_path, monkeypatch):
    dtypes, step = set(), ContrastiveTrainer.training_step

    def watch(self, model, *args):
        dtypes.update((weight.requires_grad, weight.dtype) for weight in model.parameters())
        return step(self, model, *args)

    monkeypatch.setattr(ContrastiveTrainer, "training_step", watch)
    monkeypatch.setattr("hf_visual_logits.training.trainable.choose_dtype", lambda *_: torch.bfloat16)
    assert train("--steps", 1, "--lora", 2)[0] == 0
    assert dtypes == {(False, torch.bfloat16), (True, torch.float32)}

    merged, adapter = (load_file(next((tmp_path / "model").glob(name))) for name in ("model.*", "*/adapter_model.*"))
    down, up = (adapter[f"base_model.model.transformer.h.0.mlp.c_fc.lora_{part}.weight"] for part in "AB")
    change = merged["transformer.h.0.mlp.c_fc.weight"] - model.transformer.h[0].mlp.c_fc.weight
    assert change.any()
    torch.testing.assert_close(change, 2 * (up @ down).T, atol=1e-7, rtol=0)


def test_a_corpus_that_cannot_be_read_is_refused_before_training(train, tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"text": "Hi."}\n{"text"\n')
    status, _, err = train(corpus="bad.jsonl")
    assert status == 1 and "bad.jsonl, line 2" in err and not (tmp_path / "model").exists()


@pytest.mark.parametrize(("corpus", "subjects"), [("corpus.txt", "cues"), ("albums.jsonl", "photos")])
def test_the_reward_ranks_samples_and_is_a_metric(
    train, command, albums_file, tiny_options, tmp_path, corpus, subjects
):
    options = ["--objective", "arel", "--steps", 1, "--batch-size", 2, "--reward-warmup-steps", 3, "--lora", 2]
    assert train(*options, corpus=corpus)[0] == 0
    assert json.loads((tmp_path / "model" / "reward" / "config.json").read_text())["subjects"] == subjects

    reward, files = ["--reward", tmp_path / "model"], [tmp_path / f"{name}.jsonl" for name in ("0", "1", "best")]
    for file, more in zip(files, (["--seed", 0], ["--seed", 1], [*reward, "--best-of", 2]), strict=True):
        assert command("tell", "--albums", albums_file, "--output", file, *tiny_options, *more)[0] == 0
    status, out, err = command("evaluate", "--albums", albums_file, *files, *reward, "--metrics", "repeat", "--json")
    assert status == 0, err
    first, second, best = (result["reward"] for result in json.loads(out))
    assert best >= max(first, second) and first != second
    assert (
        "Paired differences" in command("evaluate", "--albums", albums_file, *files, "--metrics", "cider,distinct")[1]
    )
