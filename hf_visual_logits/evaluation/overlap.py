"""BLEU, ROUGE-L and CIDEr-D by AREL's protocol: texts in VIST form, no tokenizer, scores times 100."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..data.written_forms import to_vist_form
from .intervals import Floats, Measure, of_means, of_sums

try:
    from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.rouge.rouge import Rouge
except ImportError as error:
    raise ImportError("BLEU, METEOR, ROUGE-L and CIDEr need pycocoevalcap: install the `eval` extra") from error

References = Sequence[Sequence[str]]


def scored_form(text: str) -> str:
    """VIST form on one line, without the mark that separates METEOR's fields."""
    return to_vist_form(text.replace("|", " "))


def bleu(stories: Sequence[str], references: References) -> dict[str, Measure]:
    counts = _bleu_counts(stories, references)
    return {f"bleu{order}": of_sums(counts, partial(_bleu_of, order=order)) for order in range(1, 5)}


def rouge_l(stories: Sequence[str], references: References) -> dict[str, Measure]:
    return {"rouge_l": of_means(rouge_l_of_each(stories, references))}


def cider(stories: Sequence[str], references: References) -> dict[str, Measure]:
    """The word weights come from all the albums, and stay the same in each resample."""
    return {"cider": of_means(cider_of_each(stories, references))}


def bleu_of_each(stories: Sequence[str], references: References) -> Floats:
    """BLEU-4 with one added to each count, as most single stories share no four words with a reference."""
    counts = _bleu_counts(stories, references)
    counts[:, 2:] += 1
    return _bleu_of(counts, 4)


def rouge_l_of_each(stories: Sequence[str], references: References) -> Floats:
    return 100 * Rouge().compute_score(*_by_index(stories, references))[1]


def cider_of_each(stories: Sequence[str], references: References) -> Floats:
    return 100 * Cider().compute_score(*_by_index(stories, references))[1]


def _by_index(stories: Sequence[str], references: References) -> tuple[dict[int, list[str]], dict[int, list[str]]]:
    return dict(enumerate(map(list, references))), {index: [story] for index, story in enumerate(stories)}


def _bleu_counts(stories: Sequence[str], references: References) -> Floats:
    """[stories, 10]: the length, the nearest reference's length, the n-grams, and those that a reference has."""
    cooked = [
        cook_test(story, cook_refs(texts), eff="closest") for story, texts in zip(stories, references, strict=True)
    ]
    return np.array([[c["testlen"], c["reflen"], *c["guess"], *c["correct"]] for c in cooked], dtype=np.float64)


def _bleu_of(counts: Floats, order: int) -> Floats:
    precisions = counts[:, 6 : 6 + order] / counts[:, 2 : 2 + order].clip(min=1)
    brevity = np.exp(np.minimum(0, 1 - counts[:, 1] / counts[:, 0].clip(min=1)))
    return 100 * brevity * precisions.prod(1) ** (1 / order)
