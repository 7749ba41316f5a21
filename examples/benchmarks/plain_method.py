"""The paper's method done plainly: at each token, K whole passes of the text tower and K copies of the cache."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from hf_visual_logits.decoding.rules import photo_weights, planner
from hf_visual_logits.models.loading import cache_argument
from hf_visual_logits.text.sentences import find_sentences

K, BETA = 45, 0.01


@torch.no_grad()
def plain_story(
    model: Any, tokenizer: Any, clip: Any, processor: Any, photos: Tensor, ids: Tensor, tokens: int
) -> list[int]:
    """`tokens` tokens after `ids`, by Eq 9 to 14. `photos` are embedded already, and of unit length."""
    output, photos = model(ids, output_hidden_states=True), photos.to(clip.device)
    cache, logits = output.past_key_values, output.logits[0, -1]
    earlier = normalize(output.hidden_states[-1][0], dim=-1)
    # SigLIP needs full-length rows. CLIP's are padded only to the longest.
    padding = {"padding": "max_length" if clip.config.model_type == "siglip" else True, "truncation": True}
    padding["max_length"] = clip.config.text_config.max_position_embeddings
    story: list[int] = []
    for _ in range(tokens):
        logits[tokenizer.eos_token_id] = -torch.inf
        p, candidates = logits.float().softmax(0).topk(K)
        texts = [tokenizer.decode([*story, token]).strip() for token in candidates.tolist()]
        rows = processor(text=texts, return_tensors="pt", **padding).input_ids
        features = clip.get_text_features(rows.to(clip.device))
        cosines = normalize(features.pooler_output.float(), dim=-1) @ photos.T
        photo = min(len(find_sentences(tokenizer.decode(story)).spans), len(photos) - 1)
        weights = photo_weights(photo, len(photos), 1.0).to(clip.device)
        q = (clip.logit_scale.float().exp() * planner(cosines, weights)).softmax(0)

        cache = deepcopy(cache)
        cache.batch_repeat_interleave(K)
        output = model(candidates[:, None], **{cache_argument(model): cache}, output_hidden_states=True)
        hidden = normalize(output.hidden_states[-1][:, 0], dim=-1)
        best = (p * q - BETA * (hidden @ earlier.T).amax(1)).argmax()

        cache.batch_select_indices(best[None])
        logits, earlier = output.logits[best, 0], torch.cat([earlier, hidden[best][None]])
        story.append(int(candidates[best]))
    return story
