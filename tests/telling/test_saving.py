"""Saving, pushing and loading again. A folder laid out as the Hub's cache stands in for the Hub."""

import hashlib
import json
import shutil
from contextlib import nullcontext
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import create_autospec

import huggingface_hub
import pytest
import torch
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, LocalEntryNotFoundError, RemoteEntryNotFoundError
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from hf_visual_logits import Settings, Storyteller
from hf_visual_logits.decoding.settings import Terms
from hf_visual_logits.models import hub as model_files
from hf_visual_logits.models import loading
from hf_visual_logits.models.hub import find_profile, load_profile
from hf_visual_logits.telling import storyteller
from tests import tiny
from tests.models.test_hub import put_in_cache
from tests.telling.scripted import WRITER, colour_names

IDS = torch.tensor([[5, 6, 7]])
SHORT = {"preset": "fast", "lexicon": tiny.WORDS, "max_sentence_words": 2, "min_sentence_words": 1}


def load(name=None, **options):
    return Storyteller.from_pretrained(name, dtype="float32", **options)


def adapted(model_folder, name="default"):
    lora = LoraConfig(task_type="CAUSAL_LM", target_modules=["c_fc"], init_lora_weights=False, fan_in_fan_out=True)
    return get_peft_model(AutoModelForCausalLM.from_pretrained(model_folder), lora, adapter_name=name).eval()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def same_model(first, second):
    return torch.allclose(first(IDS).logits, second(IDS).logits, atol=1e-4)


@pytest.fixture
def teller(model_folder, clip_folder):
    return load(model_folder, scorer=clip_folder, **SHORT)


@pytest.fixture
def owners(model_folder, clip_folder, tmp_path, monkeypatch):
    """The bundled writer, with all that an owner can add. The files that it was given are in `own/`."""
    (own := tmp_path / "own" / "phrases").mkdir(parents=True)
    (own / "a.txt").write_text("[things]\na cherry\n  a ripe cherry")
    (own / "b.txt").write_text("\ufeff[places]\r\nin a café\r\nat sea\r\n", "utf-8")
    (own.parent / "words.csv").write_text("word;count\ncherry;3\ngrass;2\nocean;1\n")
    adapted(model_folder).save_pretrained(writer := own.parent / "writer", save_embedding_layers=False)
    WRITER.save(writer)
    monkeypatch.setattr(loading, "BUNDLED_WRITERS", dict.fromkeys(loading.BUNDLED_WRITERS, writer))
    words = {"lexicon": own.parent / "words.csv", "vocabulary": own, "exclude_words": ["ocean"]}
    return load(scorer=clip_folder, names={"female": ["Åsa", "Mei"], "location": "Oslo"}, **SHORT | words, bonus=0.25)


def test_all_that_an_owner_set_up_is_restored_from_a_moved_folder(owners, tmp_path):
    story = owners.tell(tiny.album(2))
    owners.save_pretrained(tmp_path / "saved")
    shutil.rmtree(tmp_path / "own")
    again = load((tmp_path / "saved").rename(tmp_path / "moved")).tell(tiny.album(2))
    assert again == story and (again.scenes, again.title) == (story.scenes, story.title)
    differing = {name for name, value in story.made_with.items() if again.made_with[name] != value}
    assert differing == {"model", "settings"} and again.made_with["names"]["female"] == ["Åsa", "Mei"]
    settings = again.made_with["settings"]
    assert settings["lexicon"] == {"cherry": 3, "grass": 2, "ocean": 1} and settings["bonus"] == 0.25


def test_the_bundled_writer_is_saved_as_an_adapter_and_merged_only_once(owners, model_folder, tmp_path):
    owners.save_pretrained(tmp_path / "saved")
    load(tmp_path / "saved").save_pretrained(tmp_path / "saved")
    unmerged = AutoModelForCausalLM.from_pretrained(tmp_path / "own" / "writer")
    restored = load(tmp_path / "saved").model
    assert same_model(restored, unmerged) and restored.storyteller_profile == WRITER
    assert not same_model(restored, AutoModelForCausalLM.from_pretrained(model_folder))
    assert not (tmp_path / "saved" / "model.safetensors").exists()


@pytest.mark.parametrize("kind", ["whole", "PeftModel", "named adapter", "adapted in place"])
def test_each_kind_of_model_is_restored(kind, model_folder, tokenizer, clip_folder, tmp_path):
    model = adapted(model_folder, "ours" if kind == "named adapter" else "default")
    model = {"whole": model.merge_and_unload, "adapted in place": model.get_base_model}.get(kind, lambda: model)()
    Storyteller(model, tokenizer, scorer=clip_folder, **SHORT).save_pretrained(tmp_path)
    assert same_model(load(tmp_path).model, model)
    assert (tmp_path / "adapter_config.json").exists() == (kind != "whole")


def test_a_captioner_and_a_scorer_are_restored_by_names_that_hold_anywhere(model_folder, clip_folder, tmp_path):
    class Captioner:
        __module__, name = "hf_visual_logits.scoring.transformers_captioner", "us/captioner"

        def __call__(self, images):
            return colour_names(images)

    asked = []
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(Path(clip_folder).parent)
        load(model_folder, scorer=Path(clip_folder).name, captioner=Captioner(), **SHORT).save_pretrained(tmp_path)
        patch.chdir(tmp_path)
        patch.setattr(storyteller, "as_captioner", lambda name, **hub: asked.append((name, hub)) or Captioner())
        assert load(tmp_path, token="secret", cache_dir="c", local_files_only=True).scorer.name == clip_folder
        assert load(tmp_path, captioner=False).captioner is None
    hub = {"token": "secret", "cache_dir": "c", "local_files_only": True}
    assert asked[0] == ("us/captioner", {"device": None, "dtype": "float32", **hub})


def test_what_is_given_wins_over_what_was_saved(owners, scorer, tmp_path):
    owners.save_pretrained(saved := tmp_path / "saved")
    changed = load(saved, scorer=scorer, names={}, bonus=2, vocabulary=None)
    assert (changed.scorer, changed.made_with()["names"], changed.settings.vocabulary) == (scorer, {}, None)
    assert (changed.settings.bonus, changed.settings.max_sentence_words) == (2, 2)
    default = load(saved, preset="default").settings
    assert (default.max_sentence_words, default.exclude_words, len(default.lexicon)) == (40, ("ocean",), 3)
    paper = load(saved, preset="paper").settings
    assert (paper.num_candidates, paper.lexicon, paper.vocabulary) == (45, False, None)
    assert load(saved, preset=Settings(sigma=3)).settings == Settings(sigma=3)


def test_code_of_the_users_own_is_refused_by_name(model, tokenizer, scorer, tmp_path):
    def shy(state):
        return []

    own = {"captioner": colour_names, "rule": shy, "aggregate": shy, "terms": [shy]}
    with pytest.raises(ValueError, match="scorer=colours, captioner=colour_names, rule=shy, aggregate=shy, terms=shy"):
        Storyteller(model, tokenizer, scorer=scorer, **own).save_pretrained(tmp_path / "saved")
    assert not (tmp_path / "saved").exists()


def test_a_second_save_removes_the_first_ones_files_and_no_others(owners, teller, tmp_path):
    owners.save_pretrained(saved := tmp_path / "saved")
    (saved / "vocabulary-9.txt").write_text("mine")
    teller.save_pretrained(saved)
    assert [path.name for path in saved.glob("[av.]*")] == ["vocabulary-9.txt"]
    restored = load(saved).model
    assert same_model(restored, teller.model) and restored.storyteller_profile is None


def test_a_save_that_cannot_succeed_changes_nothing(owners, teller, model_folder, tmp_path, monkeypatch):
    folder = shutil.copytree(model_folder, tmp_path / "theirs")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(ValueError, match=r"theirs: config\.json is already there"):
        owners.save_pretrained(folder)
    monkeypatch.setattr(type(teller.tokenizer), "save_pretrained", create_autospec(print, side_effect=OSError("full")))
    with pytest.raises(OSError, match="full"):
        teller.save_pretrained(folder)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("edited", [None, "config.json", "storyteller_config.json"])
def test_another_models_files_or_edited_ones_need_overwrite(edited, teller, model_folder, tmp_path):
    if edited:
        teller.save_pretrained(saved := tmp_path / "saved")
        (saved / edited).write_text((saved / edited).read_text() + " ")
    else:
        saved = shutil.copytree(model_folder, tmp_path / "saved")
    before = contents(saved)
    with pytest.raises(ValueError, match="overwrite=True"):
        teller.save_pretrained(saved)
    assert contents(saved) == before
    teller.save_pretrained(saved, overwrite=True)
    assert load(saved).settings.max_sentence_words == 2


def test_a_model_that_the_save_only_names_is_never_replaced(owners, model_folder, clip_folder):
    for folder in (model_folder, clip_folder):
        with pytest.raises(ValueError, match="also an input"):
            owners.save_pretrained(folder, overwrite=True)


def test_a_keyword_holds_over_the_saved_value_for_scenes_too(model_folder, clip_folder, tmp_path):
    load(model_folder, scorer=clip_folder).save_pretrained(tmp_path)
    length = Terms.of(load(tmp_path, min_sentence_words=3).settings, "with_scenes").settings
    unsaved = Terms.of(load(model_folder, scorer=clip_folder).settings, "with_scenes").settings
    assert (length.min_sentence_words, length.long_sentence_words) == (3, unsaved.long_sentence_words)


def test_an_older_save_still_gives_no_bonus_beside_scenes_and_takes_tasks(model_folder, scorer, tmp_path):
    shutil.copytree(model_folder, tmp_path, dirs_exist_ok=True)
    settings = {"bonus": 3, "foresight": 1, "sentences_per_image": 1, "with_scenes": {"min_sentence_words": 7}}
    (tmp_path / "storyteller_config.json").write_text(json.dumps({"format_version": 2, "settings": settings}))
    loaded = load(tmp_path, scorer=scorer).settings
    with_scenes, with_task = (Terms.of(loaded, case).settings for case in ("with_scenes", "with_task"))
    assert (loaded.bonus, with_scenes.bonus, with_scenes.foresight, with_scenes.min_sentence_words) == (3, 0, 0, 7)
    assert with_task.sentences_per_image is None and with_task.answer_weight


@pytest.mark.parametrize("family", ["gpt2", "gptj"])  # with tied embeddings, and without
def test_the_embeddings_of_added_tokens_are_saved_with_an_adapter(family, tokenizer, clip_folder, tmp_path):
    tiny.language_model(tokenizer, family).save_pretrained(tmp_path / "base")
    base = AutoModelForCausalLM.from_pretrained(tmp_path / "base")
    base.resize_token_embeddings(base.config.vocab_size + 3, mean_resizing=False)
    model = get_peft_model(
        base, LoraConfig(target_modules=["c_fc", "fc_in"], init_lora_weights=False, fan_in_fan_out=family == "gpt2")
    ).eval()
    Storyteller(model, tokenizer, scorer=clip_folder, **SHORT).save_pretrained(tmp_path / "once")
    load(tmp_path / "once").save_pretrained(tmp_path / "twice")
    assert same_model(load(tmp_path / "twice").model, model)


@pytest.mark.parametrize("version", [1, 2])
def test_each_format_opens(version, model_folder, scorer, tmp_path):
    shutil.copytree(model_folder, tmp_path, dirs_exist_ok=True)
    shutil.copytree(
        Path(__file__).parents[1] / "formats" / f"storyteller_config_{version}", tmp_path, dirs_exist_ok=True
    )
    teller = load(tmp_path, scorer=scorer)
    assert teller.settings.vocabulary_sources == ["packaged", str(tmp_path / "vocabulary-2.txt")]
    assert (teller.settings.lexicon, teller.settings.max_sentence_words) == ({"cherry": 3, "grass": 1}, 12)
    assert teller.made_with()["preset"] == "fast"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"format_version": 4, "settings": []}, "format 4 needs a newer hf-visual-logits"),
        ({"names": 3}, "not a saved Storyteller's settings .names"),
        ({"settings": {"bonsu": 1}}, "unknown setting 'bonsu'"),
        ({"settings": {"lexicon": "../words.txt"}}, "not among the saved files"),
        ({"settings": {"vocabulary": ["gone.txt"]}, "files": ["gone.txt"]}, "not among the saved files"),
        ({"files": ["../mine.txt"]}, "not a saved Storyteller's settings .files"),
    ],
)
def test_a_bad_file_is_named_before_any_model_loads(content, cause, tmp_path):
    (tmp_path / "storyteller_config.json").write_text(json.dumps(content))
    with pytest.raises(ValueError, match=f"storyteller_config.json: .*{cause}"):
        load(tmp_path)


@pytest.fixture
def client(monkeypatch, tmp_path):
    """Takes the calls that the Hub's client takes, and keeps one repository in `client.folder`."""
    kind = create_autospec(huggingface_hub.HfApi)
    api, folder = kind.return_value, tmp_path / "repository"

    def upload_folder(*, folder_path, delete_patterns, **_):
        for path in folder.glob("*"):
            if any(fnmatch(path.name, pattern) for pattern in delete_patterns):
                path.unlink()
        shutil.copytree(folder_path, folder, dirs_exist_ok=True)
        return "the commit"

    def create_repo(name, private, exist_ok):
        repository.private = bool(private) if repository.private is None else repository.private
        return SimpleNamespace(repo_id="us/teller")

    def repo_info(name, **_):
        large = {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.glob("*.safetensors")}
        lfs = {path: SimpleNamespace(sha256=digest) for path, digest in large.items()}
        files = [SimpleNamespace(rfilename=path.name, lfs=lfs.get(path)) for path in folder.glob("*")]
        return SimpleNamespace(private=repository.private, sha="abc", siblings=files)

    repository = SimpleNamespace(kind=kind, api=api, folder=folder, private=None)
    api.create_repo.side_effect, api.repo_info.side_effect = create_repo, repo_info
    api.revision_exists.return_value = False
    api.hf_hub_download.side_effect = lambda repository, name, **_: folder / name
    api.upload_folder.side_effect = upload_folder
    monkeypatch.setattr(huggingface_hub, "HfApi", kind)
    return repository


def test_what_is_pushed_loads_by_its_name_with_the_hubs_options(owners, client, model_folder, clip_folder, tmp_path):
    story = owners.tell(tiny.album(1))
    owners.model.peft_config["default"].base_model_name_or_path = "us/base"
    hub = {"cache_dir": tmp_path / "cache", "local_files_only": True, "token": "secret"}
    put_in_cache(hub, "us/base", "main", model_folder)
    put_in_cache(hub, "us/scorer", "main", clip_folder)
    owners.scorer = load(model_folder, scorer="us/scorer", **hub).scorer

    assert owners.push_to_hub("teller", private=True, token="secret", revision="v2") == "the commit"
    client.kind.assert_called_once_with(token="secret")
    client.api.create_repo.assert_called_once_with("teller", private=True, exist_ok=True)
    client.api.create_branch.assert_called_once_with("us/teller", branch="v2", exist_ok=True)
    assert client.api.upload_folder.call_args.kwargs.items() >= {"repo_id": "us/teller", "revision": "v2"}.items()
    assert 'from_pretrained("us/teller")' in (client.folder / "README.md").read_text()
    assert not any(str(tmp_path.parent).encode() in path.read_bytes() for path in client.folder.iterdir())

    put_in_cache(hub, "us/teller", "v2", client.folder)
    assert load("us/teller", revision="v2", **hub).tell(tiny.album(1)) == story


def test_a_second_push_replaces_the_model_and_keeps_the_card(owners, teller, client, clip_folder, caplog):
    owners.push_to_hub("teller")
    (client.folder / "README.md").write_text("Mine.")
    teller.push_to_hub("teller")
    with pytest.raises(ValueError, match=r"folder on its owner's computer.*pass scorer="):
        load(client.folder)
    assert same_model(load(client.folder, scorer=clip_folder).model, teller.model)
    assert not list(client.folder.glob("[av]*"))
    assert (client.folder / "README.md").read_text() == "Mine."
    assert f"{clip_folder} is a folder on this computer" in caplog.text


def test_a_private_push_to_a_public_repository_uploads_nothing(teller, client):
    client.private = False
    with pytest.raises(ValueError, match="exists and is public"):
        teller.push_to_hub("teller", private=True, revision="v2", overwrite=True)
    assert not client.api.upload_folder.called and not client.api.create_branch.called


def test_a_push_publishes_no_path_and_names_only_if_asked(owners, client, tmp_path):
    owners.push_to_hub("teller")
    pushed = b"".join(contents(client.folder).values())
    assert str(tmp_path.parent).encode() not in pushed and b"Oslo" not in pushed
    owners.push_to_hub("teller", include_names=True)
    assert b"Oslo" in contents(client.folder)["storyteller_config.json"]


def test_a_push_over_another_model_needs_overwrite(owners, client, model_folder):
    before = contents(shutil.copytree(model_folder, client.folder))
    with pytest.raises(ValueError, match=r"us/teller: config\.json is already there"):
        owners.push_to_hub("teller")
    assert contents(client.folder) == before
    owners.push_to_hub("teller", overwrite=True)
    assert not {"config.json", "model.safetensors"} & contents(client.folder).keys()


def test_the_hubs_options_reach_each_of_our_own_downloads(owners, monkeypatch, tmp_path):
    owners.save_pretrained(saved := tmp_path / "saved")
    asked, hub = {}, {"revision": "v2", "token": "secret", "cache_dir": "cache", "local_files_only": False}

    def download(name, file, **options):
        asked[file] = options
        return saved / file

    def load_language_model(name, dtype, device_map, **options):
        asked["model"] = options
        return owners.model, owners.tokenizer

    monkeypatch.setattr(model_files, "hf_hub_download", download)
    monkeypatch.setattr(loading, "find_adapter_config_file", partial(download, file="adapter_config.json"))
    monkeypatch.setattr(loading, "load_language_model", load_language_model)
    monkeypatch.setattr(
        storyteller, "load_scorer", lambda name, **options: asked.update(scorer=options) or owners.scorer
    )
    load("us/teller", **hub)
    assert asked.pop("scorer") == {"device": None, "dtype": "float32"} | {n: hub[n] for n in hub if n != "revision"}
    files = ["storyteller_config.json", "vocabulary-1.txt", "storyteller.json", "adapter_config.json"]
    assert asked == dict.fromkeys([*files, "model"], hub)


@pytest.fixture
def answers(monkeypatch):
    """What the Hub answers next: a file, or a kind of error."""
    answers = []

    def download(*_, **__):
        if isinstance(answer := answers.pop(0), Path):
            return answer
        raise answer.__new__(answer)

    monkeypatch.setattr(model_files, "hf_hub_download", download)
    monkeypatch.setattr(model_files, "is_offline_mode", lambda: False)
    monkeypatch.setattr(model_files, "list_repo_files", lambda name, **_: ["storyteller_config.json"])
    return answers


@pytest.mark.parametrize("failure", [HfHubHTTPError, LocalEntryNotFoundError])
def test_a_failed_download_of_the_profile_is_an_error_and_is_not_remembered(failure, answers, tmp_path):
    WRITER.save(tmp_path)
    answers += [failure, tmp_path / "storyteller.json"]
    with pytest.raises(OSError, match=r"cannot tell whether us/\w+ has a storyteller\.json"):
        find_profile(name := f"us/{failure.__name__}")
    assert find_profile(name) == find_profile(name) == WRITER


@pytest.mark.parametrize("answer", [RemoteEntryNotFoundError, GatedRepoError])
def test_a_model_that_has_no_profile_is_asked_once(answer, answers):
    answers.append(answer)
    assert [find_profile(f"us/{answer.__name__}") for _ in range(2)] == [None, None] and not answers


@pytest.mark.parametrize(("status", "is_an_answer"), [(404, True), (429, False)])
def test_a_mirror_may_answer_with_a_bare_status(status, is_an_answer, monkeypatch):
    def download(*_, **__):
        cause = HfHubHTTPError.__new__(HfHubHTTPError)
        cause.response = SimpleNamespace(status_code=status)
        raise LocalEntryNotFoundError("not in the cache") from cause

    monkeypatch.setattr(model_files, "hf_hub_download", download)
    monkeypatch.setattr(model_files, "is_offline_mode", lambda: False)
    with nullcontext() if is_an_answer else pytest.raises(OSError, match="cannot tell whether"):
        assert load_profile("us/mirrored") is None


def test_a_gated_storyteller_is_refused_with_the_hubs_advice(answers):
    answers.append(GatedRepoError)
    with pytest.raises(OSError, match=r"Ask for access at https://huggingface\.co/us/gated"):
        load("us/gated")
