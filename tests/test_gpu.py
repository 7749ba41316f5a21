"""The same paths on a GPU, held against the CPU."""

import copy

import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from hf_visual_logits import Storyteller, load_scorer
from hf_visual_logits.models.loading import load_language_model
from hf_visual_logits.scoring.scorer import photo_embeddings, text_embeddings
from tests import tiny
from tests.training.runs import arel, contrastive, correction

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

ALBUMS = [tiny.album(2), tiny.album(3)]
SHORT = {"max_sentence_words": 4, "min_sentence_words": 1, "lexicon": tiny.WORDS}


def tell(model, tokenizer, scorer, preset="default", **options):
    stories = Storyteller(model, tokenizer, scorer=scorer, preset=preset, **SHORT).tell_many(ALBUMS, **options)
    assert [story.finished for story in stories] == [True, True]
    return [story.text for story in stories]


@pytest.mark.parametrize("preset", ["default", "fast", "paper", "magic"])
@pytest.mark.parametrize("family", ["gpt2", "llama", "gemma2"])
def test_a_gpu_tells_the_cpus_stories(tokenizer, scorer, family, preset):
    model = tiny.language_model(tokenizer, family)
    assert tell(copy.deepcopy(model).cuda(), tokenizer, scorer, preset) == tell(model, tokenizer, scorer, preset)


@pytest.mark.parametrize("options", [{"seed": 1}, {"num_beams": 2}, {"record": True}])
def test_seeds_beams_and_the_record_on_a_gpu(model, tokenizer, scorer, options):
    on_gpu = copy.deepcopy(model).cuda()
    assert tell(on_gpu, tokenizer, scorer, **options) == tell(model, tokenizer, scorer, **options)


def test_the_scorer_may_be_on_another_device_than_the_model(model, tokenizer, clip_folder):
    cpu, gpu = (load_scorer(clip_folder, device=device, dtype="float32") for device in ("cpu", "cuda"))
    texts = ["we saw a cherry", "we saw a chair", "grass"]
    torch.testing.assert_close(text_embeddings(gpu, texts), text_embeddings(cpu, texts), atol=1e-4, rtol=0)
    torch.testing.assert_close(photo_embeddings(gpu, ALBUMS[1]), photo_embeddings(cpu, ALBUMS[1]), atol=2e-3, rtol=0)
    assert tell(model, tokenizer, gpu) == tell(copy.deepcopy(model).cuda(), tokenizer, gpu)


def test_an_adapter_is_kept_where_half_of_its_base_is_offloaded_from_the_gpu(tokenizer, tmp_path):
    for part in (tiny.language_model(tokenizer, "llama"), tokenizer):
        part.save_pretrained(tmp_path / "base")
    lora = LoraConfig(task_type="CAUSAL_LM", target_modules=["v_proj"], init_lora_weights=False)
    adapted = get_peft_model(AutoModelForCausalLM.from_pretrained(tmp_path / "base"), lora)
    adapted.save_pretrained(tmp_path / "writer")
    places = dict.fromkeys(["model.embed_tokens", "model.layers.0", "model.norm", "model.rotary_emb", "lm_head"], 0)
    model, _ = load_language_model(tmp_path / "writer", device_map=places | {"model.layers.1": "cpu"})
    ids = torch.tensor([[5, 6, 7]])
    torch.testing.assert_close(model(ids.cuda()).logits.cpu(), adapted(ids).logits, atol=1e-4, rtol=0)


def test_models_go_to_the_gpu_unasked(model_folder, clip_folder):
    teller = Storyteller.from_pretrained(model_folder, scorer=clip_folder, **SHORT)
    assert teller.model.device.type == teller.scorer.model.device.type == "cuda"
    assert len(teller.tell(ALBUMS[1]).sentences) == 3


@pytest.mark.parametrize("trainer", [contrastive, correction, arel])
def test_each_trainer_learns_on_a_gpu(tmp_path, model, trainer):
    run = trainer(tmp_path, use_cpu=False, bf16=True)
    assert run.train().training_loss > 0 and run.model.device.type == "cuda"
    weights = run.model.lm_head.weight.cpu()
    assert weights.isfinite().all() and not weights.equal(model.lm_head.weight)
