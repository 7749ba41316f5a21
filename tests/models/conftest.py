import pytest
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from hf_visual_logits.models import loading
from tests import tiny
from tests.telling.scripted import WRITER


@pytest.fixture
def writer(tokenizer, tmp_path, monkeypatch):
    """An adapter on `tmp_path / "base"`, which also stands for the bundled writers."""
    for part in (tiny.language_model(tokenizer, "llama", tie_word_embeddings=True), tokenizer):
        part.save_pretrained(tmp_path / "base")
    lora = LoraConfig(
        task_type="CAUSAL_LM", target_modules=["v_proj", "up_proj"], lora_alpha=16, init_lora_weights=False
    )
    get_peft_model(AutoModelForCausalLM.from_pretrained(tmp_path / "base"), lora).save_pretrained(tmp_path / "writer")
    WRITER.save(tmp_path / "writer")
    monkeypatch.setattr(loading, "BUNDLED_WRITERS", dict.fromkeys(loading.BUNDLED_WRITERS, tmp_path / "writer"))
    return tmp_path / "writer"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Where rounded weights are kept, and none is yet."""
    monkeypatch.setenv("HF_VISUAL_LOGITS_CACHE", str(tmp_path / "kept"))
    return tmp_path / "kept" / "eight-bit"
