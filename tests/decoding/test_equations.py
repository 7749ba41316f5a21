import math

import pytest
import torch
from torch.nn.functional import cosine_similarity

from hf_visual_logits.decoding.rules import AGGREGATES, photo_weights
from hf_visual_logits.decoding.terms.photo_score import contenders, log_photo_scores, text_cosines
from hf_visual_logits.scoring.scorer import photo_embeddings
from tests import plain, tiny


def test_eq_9_is_the_cosine_and_equal_texts_are_encoded_once(scorer):
    photos = tiny.album(2)
    cosines = text_cosines(scorer, ["a cherry", "grass", "a cherry"], photo_embeddings(scorer, photos))
    assert scorer.texts == ["a cherry", "grass"]
    texts = scorer.embed_texts(["a cherry", "grass", "a cherry"])
    assert torch.allclose(cosines, cosine_similarity(texts[:, None], scorer.embed_images(photos), dim=-1), atol=1e-6)


def test_eq_10_is_a_gaussian_centred_on_the_photo():
    bell = [math.exp(-0.5), 1, math.exp(-0.5), math.exp(-2)]
    assert photo_weights(1, 4, 1.0).tolist() == pytest.approx([height / sum(bell) for height in bell])
    assert photo_weights(2, 3, 1e-6).tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("product", 0.1**0.75 * 0.4**0.25),
        ("planner", 1.1**0.75 * 1.4**0.25 - 1),
        ("max", 0.4),
        ("mean", 0.25),
        ("local", 0.1),
    ],
)
def test_eq_11_and_its_ablations(name, expected):
    assert AGGREGATES[name](torch.tensor([[0.1, 0.4]]), torch.tensor([0.75, 0.25])).item() == pytest.approx(expected)


def test_eq_12_is_a_softmax_over_the_candidates():
    log_q = log_photo_scores(torch.tensor([[0.1], [-0.2]]), torch.ones(1), AGGREGATES["planner"], 10)
    assert log_q.exp().tolist() == pytest.approx([1 / (1 + math.exp(-3)), 1 / (1 + math.exp(3))], abs=1e-6)


@pytest.mark.parametrize(("beta", "gamma"), [(0.01, 1.0), (0.6, 1.0), (0.0, 2.5)])
@pytest.mark.parametrize(("text", "photo"), [(" the cherry", 0), (" it. Then my", 1), (" it. We saw it! It was", 2)])
def test_the_paper_preset_returns_eq_14_plus_beta(plan, model, tokenizer, scorer, beta, gamma, text, photo):
    planner = plan(tiny.album(3), preset="paper", degeneration_penalty=beta, strength=gamma)
    prompt, story = tokenizer("We saw").input_ids, tokenizer(text).input_ids
    for length in range(len(story) + 1):
        ids = torch.tensor([prompt + story[:length]])
        scores = planner(ids, model(ids).logits[:, -1])[0]

    photos, embed = scorer.embed_images(tiny.album(3)), lambda text: scorer.embed_texts([text])[0]
    expected = plain.paper_scores(
        model, tokenizer, embed, photos, prompt, story, photo=photo, k=45, scale=10, beta=beta, gamma=gamma
    )
    found = {token: scores[token].exp().item() - beta for token in scores.isfinite().nonzero()[:, 0].tolist()}
    assert found == pytest.approx(expected, rel=1e-3, abs=2e-6 * beta)


def test_the_magic_preset_adds_probability_novelty_and_the_match_to_the_mean_photo(plan, model, tokenizer, scorer):
    ids = torch.tensor([tokenizer("We saw").input_ids])
    logits = model(ids).logits[:, -1].detach()
    scores = plan(tiny.album(3), preset="magic", num_candidates=5)(ids, logits)[0]
    tokens = scores.isfinite().nonzero()[:, 0].tolist()

    texts = scorer.embed_texts([tokenizer.decode([token]).rstrip("\ufffd").strip() for token in tokens])
    q = (10 * cosine_similarity(texts, photo_embeddings(scorer, tiny.album(3)).mean(0)[None])).softmax(0)
    penalty = torch.tensor(plain.penalties(model, ids[0].tolist(), tokens))
    expected = 0.9 * logits[0].softmax(0)[tokens] + 0.1 * (1 - penalty) + 2 * q
    assert torch.allclose(scores[tokens].exp(), expected, atol=1e-5)


def test_the_scorer_is_asked_only_about_content_words_in_close_contest():
    scores = torch.tensor([0.0, -0.2, -0.5, -3.0])
    assert contenders(scores, [True, False, True, True], 1.0) == [0, 2]
    assert contenders(scores, [True, False, False, True], 1.0) == []
    assert contenders(scores, [False] * 4, None) == [0, 1, 2, 3]
