"""Any model in fewer bits, and a start that reads what an earlier one rounded."""

import json
import os
from types import SimpleNamespace

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, BitsAndBytesConfig

from hf_visual_logits import Storyteller
from hf_visual_logits.models import loading, quantizing
from hf_visual_logits.models.eight_bit import Rounded, has_eight_bit
from hf_visual_logits.models.sources import locate
from tests import tiny
from tests.models.test_eight_bit import IDS, SHORT, error

pytestmark = pytest.mark.skipif(not has_eight_bit(torch.device("cpu")), reason="this torch has no 8-bit kernels")


def load(name, **options):
    return Storyteller.from_pretrained(name, **{"scorer": tiny.ColourScorer(), "device": "cpu", **SHORT, **options})


@torch.no_grad()
def logits(name, **options):
    return load(name, **options).model(IDS).logits


def saved(folder, tokenizer, family, **changes):
    model = tiny.language_model(tokenizer, family, **changes)
    model.save_pretrained(folder, max_shard_size="40KB")
    tokenizer.save_pretrained(folder)
    return model


@pytest.fixture
def roundings(monkeypatch):
    """Grows by one for each whole layer that is rounded for the cache."""
    layers, flat = [], Rounded.flat
    monkeypatch.setattr(Rounded, "flat", lambda layer: layers.append(layer) or flat(layer))
    return layers


def test_a_warm_start_rounds_nothing_and_tells_the_same_story(writer, cache, roundings, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    cold = load(writer)
    assert len(roundings) == 2 * 7 + 1
    warm = load(writer)
    assert len(roundings) == 2 * 7 + 1
    assert warm.model(IDS).logits.equal(cold.model(IDS).logits) and warm.tell(tiny.album(2)) == cold.tell(tiny.album(2))


def edit(file, layer, row, keep_time):
    weights, before = {name: weight.clone() for name, weight in load_file(file).items()}, file.stat()
    next(weight for name, weight in sorted(weights.items()) if layer in name)[row] *= -1
    save_file(weights, file, {"format": "pt"})
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns + (0 if keep_time else 10**9)))


@pytest.mark.parametrize(
    ("file", "layer", "row", "keep_time"),
    [
        ("base/model.safetensors", "down_proj", 5, False),
        ("base/model.safetensors", "down_proj", slice(None), True),
        ("writer/adapter_model.safetensors", "lora_B", 5, True),
    ],
)
def test_a_changed_base_or_adapter_is_rounded_anew(writer, cache, tmp_path, monkeypatch, file, layer, row, keep_time):
    before = logits(writer)
    edit(tmp_path / file, layer, row, keep_time)
    after = logits(writer)
    monkeypatch.setenv("HF_VISUAL_LOGITS_CACHE", str(tmp_path / "empty"))
    assert after.equal(logits(writer)) and not after.equal(before)


@pytest.mark.parametrize("package", ["hf-visual-logits", "torch"])
def test_another_version_rounds_anew_in_the_same_files(writer, cache, roundings, monkeypatch, package):
    load(writer)
    files, version = sorted(cache.glob("*/*")), quantizing.version
    monkeypatch.setattr(quantizing, "version", lambda name: "99" if name == package else version(name))
    load(writer)
    assert len(roundings) == 2 * len(files) == 30 and sorted(cache.glob("*/*")) == files


@pytest.mark.parametrize("family", ["gpt2", "qwen2", "gpt_neox", "gemma2", "falcon"])
@torch.no_grad()
def test_a_whole_model_is_quantized_when_asked(family, tokenizer, tmp_path):
    exact = saved(tmp_path, tokenizer, family)(IDS).logits.detach()
    teller = load(tmp_path, quantize=True, dtype="bfloat16")
    assert 0 < error(teller.model(IDS).logits.detach(), exact) < 0.15 and teller.made_with()["dtype"] == "int8"
    assert not any(weight.ndim == 2 and "weight" in name for name, weight in list(teller.model.named_parameters())[2:])


@pytest.mark.parametrize("kind", [{"use_dora": True}, {"modules_to_save": ["down_proj"]}])
def test_what_an_adapter_needs_exactly_is_not_rounded(kind, tokenizer, clip_folder, tmp_path):
    saved(tmp_path / "base", tokenizer, "llama")
    lora = LoraConfig(task_type="CAUSAL_LM", target_modules=["v_proj"], init_lora_weights=False, **kind)
    adapted = get_peft_model(AutoModelForCausalLM.from_pretrained(tmp_path / "base"), lora).eval()
    adapted.save_pretrained(tmp_path / "adapter")
    teller = load(tmp_path / "adapter", quantize=True, scorer=clip_folder)
    assert error(teller.model(IDS).logits.detach(), adapted(IDS).logits.detach()) < 0.15
    teller.save_pretrained(tmp_path / "saved")
    old, new = (load_file(tmp_path / name / "adapter_model.safetensors") for name in ("adapter", "saved"))
    assert old.keys() == new.keys() and all(old[name].equal(new[name]) for name in old)


@pytest.mark.parametrize(
    ("family", "changes", "reason"),
    [("mamba", {}, "reads its linear layers' weights"), ("qwen3_next", {"num_experts": 16}, "mixture of experts")],
)
def test_a_model_that_cannot_be_rounded_says_why(family, changes, reason, tokenizer, tmp_path):
    saved(tmp_path, tokenizer, family, **changes)
    with pytest.raises(ValueError, match=f"cannot be quantized on a CPU, since .*{reason}"):
        load(tmp_path, quantize=True)


def test_a_whole_model_is_not_saved_without_its_rounded_layers(model_folder, clip_folder, tmp_path):
    with pytest.raises(ValueError, match="load it without quantize"):
        load(model_folder, quantize=True, scorer=clip_folder).save_pretrained(tmp_path)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantize": 4}, "True or False"),
        ({"quantize": True, "quantization_config": {}}, "not both"),
        ({"quantize": True, "device_map": "auto"}, "takes no device map"),
    ],
)
def test_options_that_cannot_hold_are_refused(options, message, model_folder):
    with pytest.raises(ValueError, match=message):
        load(model_folder, **options)


def test_an_accelerator_gets_four_bits_or_is_told_what_to_install(model_folder, tokenizer, monkeypatch):
    def stand_in(name, quantization_config, **_):
        model = tiny.language_model(tokenizer)
        model.is_quantized, model.hf_quantizer = True, SimpleNamespace(quantization_config=quantization_config)
        return model, tokenizer

    monkeypatch.setattr(loading, "load_language_model", stand_in)
    monkeypatch.setattr(quantizing, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match="pip install bitsandbytes"):
        load(model_folder, quantize=True, device="meta")
    monkeypatch.setattr(quantizing, "find_spec", lambda name: True)
    model, _ = loading.load_teller_model(locate(model_folder, {}), "meta", "float16", None, True)
    assert quantizing.precision_of(model) == "bitsandbytes nf4"
    assert model.hf_quantizer.quantization_config.bnb_4bit_compute_dtype == torch.float16
    own = BitsAndBytesConfig(load_in_8bit=True)
    assert load(model_folder, quantization_config=own).made_with()["dtype"] == "bitsandbytes int8"


def test_the_command_quantizes(command, tiny_options, tmp_path):
    tiny.photo("grass").save(tmp_path / "grass.png")
    status, out, _ = command("tell", tmp_path / "grass.png", *tiny_options, "--preset", "paper", "--quantize", "--json")
    assert status == 0 and json.loads(out)["made_with"]["dtype"] == "int8"
