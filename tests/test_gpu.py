"""The same paths on a GPU, held against the CPU."""

import copy

import pytest
import torch

from hf_visual_logits import Storyteller, load_scorer
from hf_visual_logits.scoring.scorer import photo_embeddings, text_embeddings
from tests import tiny
from tests.training.runs import arel, contrastive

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


def test_models_go_to_the_gpu_unasked(model_folder, clip_folder):
    teller = Storyteller.from_pretrained(model_folder, scorer=clip_folder, **SHORT)
    assert teller.model.device.type == teller.scorer.model.device.type == "cuda"
    assert len(teller.tell(ALBUMS[1]).sentences) == 3


@pytest.mark.parametrize("trainer", [contrastive, arel])
def test_both_trainers_learn_on_a_gpu(tmp_path, model, trainer):
    run = trainer(tmp_path, use_cpu=False, bf16=True)
    assert run.train().training_loss > 0 and run.model.device.type == "cuda"
    weights = run.model.lm_head.weight.cpu()
    assert weights.isfinite().all() and not weights.equal(model.lm_head.weight)
