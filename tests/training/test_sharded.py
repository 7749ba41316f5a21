import pytest
import torch
from accelerate import DistributedType
from accelerate.state import AcceleratorState, PartialState
from safetensors.torch import load_file
from torch.distributed.tensor import DTensor

from hf_visual_logits import ContrastiveTrainer
from tests import tiny


@pytest.fixture
def fsdp(tmp_path, monkeypatch):
    """Accelerate turns FSDP on only for accelerators. This does what it does for them, in a group of one process."""
    start = AcceleratorState.__init__

    def start_sharded(state, *args, fsdp_plugin=None, **kwargs):
        start(state, *args, fsdp_plugin=fsdp_plugin, **kwargs)
        if fsdp_plugin:
            state.fsdp_plugin = fsdp_plugin
            state.distributed_type = PartialState().distributed_type = DistributedType.FSDP

    monkeypatch.setattr(AcceleratorState, "__init__", start_sharded)
    monkeypatch.setenv("ACCELERATE_USE_FSDP", "true")
    monkeypatch.setenv("FSDP_VERSION", "2")
    monkeypatch.setenv("FSDP_RESHARD_AFTER_FORWARD", "true")
    monkeypatch.setenv("FSDP_AUTO_WRAP_POLICY", "TRANSFORMER_BASED_WRAP")
    monkeypatch.setenv("FSDP_STATE_DICT_TYPE", "SHARDED_STATE_DICT")
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    yield
    torch.distributed.destroy_process_group()
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.mark.skipif(torch.accelerator.is_available(), reason="it shards on the CPU")
@pytest.mark.parametrize("options", [[], ["--lora", 2]])
def test_a_sharded_model_is_saved_whole(fsdp, command, tokenizer, tmp_path, monkeypatch, options):
    kinds, fit = set(), ContrastiveTrainer.train

    def watch(trainer, **kwargs):
        fit(trainer, **kwargs)
        kinds.update(map(type, trainer.model.state_dict().values()))

    monkeypatch.setattr(ContrastiveTrainer, "train", watch)
    tiny.language_model(tokenizer, "llama").save_pretrained(tmp_path / "base")
    tokenizer.save_pretrained(tmp_path / "base")
    (tmp_path / "corpus.txt").write_text("\n".join(tiny.STORIES))
    folders = ["--model", tmp_path / "base", "--output", tmp_path / "out"]
    status, _, err = command("train", tmp_path / "corpus.txt", *folders, "--no-cues", "--steps", 1, *options)
    assert status == 0 and kinds == {DTensor}, err

    base, trained = (load_file(tmp_path / name / "model.safetensors") for name in ("base", "out"))
    torch.testing.assert_close(trained, base, atol=1e-3, rtol=0)
    assert not trained["model.layers.0.mlp.up_proj.weight"].equal(base["model.layers.0.mlp.up_proj.weight"])
