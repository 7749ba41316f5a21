import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, Mistral3Config, Mistral3ForConditionalGeneration

from hf_visual_logits import Storyteller
from hf_visual_logits.models.loading import load_language_model
from tests import tiny


@pytest.mark.parametrize("family", ["mistral", "ministral3"])
def test_mistral3_tells_the_story_that_its_language_model_tells(family, tokenizer, scorer, tmp_path, monkeypatch):
    monkeypatch.setitem(tiny.FAMILIES, family, tiny.FAMILIES["mistral"] | {"head_dim": 8})
    alone = tiny.language_model(tokenizer, family)
    vision = {"model_type": "pixtral", "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    config = Mistral3Config(
        text_config=alone.config, vision_config=vision | {"num_attention_heads": 2}, tie_word_embeddings=False
    )
    whole = Mistral3ForConditionalGeneration(config)
    whole.get_decoder().load_state_dict(alone.get_decoder().state_dict())
    whole.get_output_embeddings().load_state_dict(alone.get_output_embeddings().state_dict())
    whole.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)

    settings = {"scorer": scorer, "preset": "paper", "num_candidates": 4, "max_sentence_words": 2}
    settings["min_sentence_words"] = 1
    story = Storyteller.from_pretrained(str(tmp_path), dtype="float32", **settings).tell(tiny.album(2))
    assert story.finished and story.text == Storyteller(alone, tokenizer, **settings).tell(tiny.album(2)).text


@pytest.mark.parametrize("together", [False, True])
def test_an_offloaded_model_keeps_its_adapter(together, tokenizer, tmp_path):
    tiny.language_model(tokenizer, "llama").save_pretrained(base := tmp_path / "base")
    tokenizer.save_pretrained(base)
    lora = LoraConfig(target_modules=["q_proj", "down_proj"], init_lora_weights=False)
    adapted = get_peft_model(AutoModelForCausalLM.from_pretrained(base), lora).eval()
    adapted.save_pretrained(folder := base if together else tmp_path / "adapter", save_embedding_layers=False)
    places = dict.fromkeys(["model.embed_tokens", "model.norm", "model.rotary_emb", "lm_head"], "cpu")
    model, _ = load_language_model(
        folder, device_map=places | {"model.layers": "disk"}, offload_folder=tmp_path / "disk"
    )
    ids = torch.tensor([[5, 6, 7]])
    for _ in range(2):
        assert torch.allclose(model(ids).logits, adapted(ids).logits, atol=1e-5)
    assert any(weight.is_meta for weight in model.parameters())


@pytest.mark.parametrize(("family", "dtype"), [("llama", torch.float16), ("gemma3_text", torch.float32)])
def test_a_family_that_overflows_in_float16_gets_float32(family, dtype, tokenizer, tmp_path):
    tiny.language_model(tokenizer, family).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert load_language_model(tmp_path, dtype=torch.float16)[0].dtype == dtype
