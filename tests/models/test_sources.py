"""transformers' loading options, and GGUF files."""

import json
import shutil
import sys

import gguf
import pytest
import torch

from hf_visual_logits.models.sources import locate
from tests import tiny
from tests.models.test_eight_bit import IDS, error
from tests.models.test_hub import put_in_cache
from tests.models.test_quantizing import load, logits

OWN_CODE = """from transformers import GPT2Config, GPT2LMHeadModel
class OwnConfig(GPT2Config):
    model_type = "own"
class OwnModel(GPT2LMHeadModel):
    config_class = OwnConfig
"""


@pytest.fixture(scope="module")
def llama(tokenizer):
    return tiny.language_model(tokenizer, "llama", intermediate_size=64)


@pytest.fixture(scope="module")
def gguf_file(llama, tokenizer, tmp_path_factory):
    """In llama.cpp's layout, with its matrices in Q8_0."""
    path, config = tmp_path_factory.mktemp("gguf") / "tiny.gguf", llama.config
    file = gguf.GGUFWriter(path, "llama")
    file.add_name("tiny")
    file.add_context_length(config.max_position_embeddings)
    file.add_embedding_length(config.hidden_size)
    file.add_block_count(config.num_hidden_layers)
    file.add_feed_forward_length(config.intermediate_size)
    file.add_head_count(config.num_attention_heads)
    file.add_head_count_kv(config.num_key_value_heads)
    file.add_layer_norm_rms_eps(config.rms_norm_eps)
    file.add_rope_dimension_count(config.head_dim)
    file.add_vocab_size(config.vocab_size)
    file.add_tokenizer_model("gpt2")
    file.add_token_list(tokenizer.convert_ids_to_tokens(list(range(len(tokenizer)))))
    file.add_token_types([3 if token < 3 else 1 for token in range(len(tokenizer))])
    file.add_token_merges(list(map(" ".join, json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"])))
    file.add_bos_token_id(0)
    file.add_eos_token_id(0)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in llama.state_dict().items():
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbouring channels, and transformers halves.
            weight = weight.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        kind = gguf.GGMLQuantizationType["Q8_0" if weight.ndim == 2 else "F32"]
        file.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(weight.numpy(), kind), raw_dtype=kind)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()
    return path


def test_a_gguf_file_tells_under_a_name_that_loads_it_again(gguf_file, llama, clip_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / gguf_file.name).write_text("Another file of that name.")
    teller = load(gguf_file.parent, gguf_file=gguf_file.name, dtype="float32", scorer=clip_folder)
    assert error(teller.model(IDS).logits.detach(), llama(IDS).logits.detach()) < 0.05
    story = teller.tell(tiny.album(2))
    assert (story.made_with["model"], story.made_with["dtype"]) == (gguf_file.as_posix(), "float32")
    assert story.finished and load(gguf_file, dtype="float32", scorer=clip_folder).tell(tiny.album(2)) == story
    teller.save_pretrained(tmp_path / "saved")
    assert torch.allclose(logits(tmp_path / "saved", dtype="float32"), teller.model(IDS).logits, atol=1e-5)


def test_a_gguf_file_on_the_hub_is_named_by_its_repository_and_can_be_quantized(gguf_file, llama, cache, tmp_path):
    hub = {"cache_dir": tmp_path / "hub", "local_files_only": True}
    put_in_cache(hub, "us/tiny", "main", gguf_file.parent)
    teller = load("us/tiny/tiny.gguf", quantize=True, **hub)
    assert error(teller.model(IDS).logits.detach(), llama(IDS).logits.detach()) < 0.15
    assert teller.made_with()["dtype"] == "int8" and any(cache.glob("*/*"))


def test_a_gguf_file_that_cannot_be_loaded_says_why(gguf_file, writer, tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match=r"missing\.gguf"):
        load(tmp_path / "missing.gguf")
    (tmp_path / "cut.gguf").write_bytes(gguf_file.read_bytes()[:100])
    with pytest.raises(OSError, match="cannot load the model"):
        load(tmp_path / "cut.gguf")
    with pytest.raises(OSError, match="holds an adapter"):
        load(shutil.copy(gguf_file, writer))
    monkeypatch.setitem(sys.modules, "gguf", None)
    with pytest.raises(ImportError, match=r"\[gguf\]"):
        locate(str(gguf_file), {})


def test_options_reach_the_model_and_a_mistyped_one_is_refused(model, model_folder, tmp_path):
    places = {"device_map": "auto", "max_memory": {"cpu": "100KB"}, "offload_folder": tmp_path, "dtype": "float32"}
    loaded = load(model_folder, attn_implementation="eager", **places).model
    assert "disk" in loaded.hf_device_map.values()
    assert loaded(IDS, output_attentions=True).attentions[0] is not None
    for mistyped in ("attn_implementaton", "repeat_penalti"):
        with pytest.raises(ValueError, match=mistyped):
            load("not/downloaded", local_files_only=True, **{mistyped: 1})


@pytest.mark.parametrize("on_the_hub", [False, True])
def test_a_subfolder_is_the_writers_and_not_its_bases(on_the_hub, writer, tmp_path):
    hub = {"cache_dir": tmp_path / "hub", "local_files_only": True}
    shutil.copytree(writer, tmp_path / "runs" / "best")
    put_in_cache(hub, "us/runs", "main", tmp_path / "runs")
    assert logits("us/runs" if on_the_hub else tmp_path / "runs", subfolder="best", **hub).equal(logits(writer))


def test_a_models_own_code_runs_only_when_it_is_trusted(model_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.syspath_prepend(tmp_path / "modules")
    folder = shutil.copytree(model_folder, tmp_path / "own")
    (folder / "own.py").write_text(OWN_CODE)
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.OwnModel"}}
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | own))
    with pytest.raises(OSError, match="custom code"):
        load(folder, trust_remote_code=False)
    assert type(load(folder, trust_remote_code=True).model).__name__ == "OwnModel"
