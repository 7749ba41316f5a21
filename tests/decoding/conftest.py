import pytest
import torch


@pytest.fixture
def after(tokenizer):
    """The planner's scores once it has followed `text`, when the model likes all tokens the same."""

    def follow(planner, text, prompt="We"):
        start, story = tokenizer(prompt).input_ids, tokenizer(text).input_ids
        for length in range(len(story) + 1):
            scores = planner(torch.tensor([start + story[:length]]), torch.zeros(1, len(tokenizer)))
        return scores[0]

    return follow
