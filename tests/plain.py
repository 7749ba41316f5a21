"""The paper's method written slowly and directly, for the planner to be held against."""

import math

import torch
from torch.nn.functional import cosine_similarity


@torch.no_grad()
def penalties(model, tokens, candidates):
    """A whole forward pass for each candidate, with no cache."""
    largest = []
    for candidate in candidates:
        hidden = model.get_decoder()(input_ids=torch.tensor([[*tokens, candidate]])).last_hidden_state[0].float()
        largest.append(max(float(cosine_similarity(hidden[-1], earlier, dim=0)) for earlier in hidden[:-1]))
    return largest


@torch.no_grad()
def promises(model, tokens, candidates, worth):
    """The log of the mean of exp(worth) over what may follow each candidate. Spare logits are worth nothing."""
    following = [model(torch.tensor([[*tokens, candidate]])).logits[0, -1].softmax(0) for candidate in candidates]
    return [math.log(p[: len(worth)] @ worth.exp() + p[len(worth) :].sum()) for p in following]


@torch.no_grad()
def paper_scores(model, tokenizer, embed, photos, prompt, story, *, photo, k, scale, beta, gamma=1.0, sigma=1.0):
    """Eq 9 to 14, by candidate. The story may not end, as it has photos left."""
    p = model(torch.tensor([[*prompt, *story]])).logits[0, -1].softmax(0)
    candidates = [token for token in p.argsort(descending=True).tolist() if token != tokenizer.eos_token_id][:k]
    bell = [math.exp(-((index - photo) ** 2) / (2 * sigma**2)) for index in range(len(photos))]
    matches = []
    for token in candidates:
        text = embed(tokenizer.decode([*story, token], skip_special_tokens=True).replace("\ufffd", "").strip())
        cosines = [float(cosine_similarity(text, image, dim=0)) for image in photos]
        matches.append(math.prod((1 + d) ** (w / sum(bell)) for d, w in zip(cosines, bell, strict=True)) - 1)
    total = sum(math.exp(scale * match) for match in matches)
    penalty = penalties(model, [*prompt, *story], candidates)
    return {
        token: float(p[token]) * (math.exp(scale * match) / total) ** gamma - beta * cost
        for token, match, cost in zip(candidates, matches, penalty, strict=True)
    }
