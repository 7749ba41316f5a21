"""Picturable words, embedded once, and the few of them that stand for each photo as its cues."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..text.sentences import is_unspaced
from .once import PerScorer
from .scorer import Scorer
from .stored_embeddings import stored_embeddings
from .word_check import TEMPLATE
from .word_list import WordList, WordSource, word_list, words_in

# Between centred embeddings, 99 pairs of words in 100 have a cosine below about this.
_UNRELATED = 0.3
# A word near the mean of all words, such as "trip", matches any photo fairly well.
_VAGUENESS_COST = 0.15
CUES_PER_PHOTO = 3

_ALBUM_SHARE = 0.2  # A word that also suits the rest of the album is less often a mistake.
_FREQUENCY_WEIGHT = 1.0  # The scorer likes "automobile" as much as "car". Storytellers do not.
_COMMON_ENOUGH = 0.95  # A quantile, above which counts earn no more. Else any group of people is a "birthday".
_SYNONYM_COST = 3.0
_CLEAR_LEAD = 4.5  # in logits. A word that suits another photo by that much more is left to it.
_REUSE_COST = 1000.0  # A word stands for two photos only where a short list has run out.


class Lexicon:
    def __init__(self, entries: WordList, embeddings: Tensor) -> None:
        self.words = [word for word, _ in entries]
        self.index = {word: index for index, word in enumerate(self.words)}
        self.log_counts = torch.tensor([float(count) for _, count in entries]).log()
        self.embeddings = embeddings  # [words, width]
        # All texts share a large common direction. What is left tells words apart.
        self.centred = normalize(embeddings - embeddings.mean(0), dim=-1)
        vagueness = embeddings @ normalize(embeddings.mean(0), dim=0)
        self._bias = _VAGUENESS_COST * (vagueness - vagueness.mean())
        self._nearness: dict[int, Tensor] = {}
        self._unspaced = [word for word in self.words if is_unspaced(word)]

    def cosines(self, photos: Tensor) -> Tensor:
        """[photos, words], less each word's bias."""
        return photos @ self.embeddings.T - self._bias

    def nearness(self, word: int) -> Tensor:
        """[words]: 1 for the word itself, about 0.8 for its plural, 0 for an unrelated word."""
        if word not in self._nearness:
            cosines = self.centred @ self.centred[word]
            self._nearness[word] = ((cosines - _UNRELATED) / (1 - _UNRELATED)).clamp(0, 1)
        return self._nearness[word]

    def find(self, text: str) -> list[int]:
        """The words and two-word phrases of the lexicon that a text uses."""
        words = words_in(text)
        phrases = map(" ".join, pairwise(words))
        unspaced = (word for word in self._unspaced if word in text)
        return [self.index[entry] for entry in (*words, *phrases, *unspaced) if entry in self.index]

    def allowed(self, exclude: Iterable[str]) -> Tensor:
        """[words], False for the excluded ones."""
        mask = torch.ones(len(self.words), dtype=torch.bool)
        mask[[self.index[word] for word in map(str.lower, exclude) if word in self.index]] = False
        return mask


def load_lexicon(scorer: Scorer, words: WordSource = True) -> Lexicon:
    entries = word_list(words)
    return _lexicons.get(scorer, entries, lambda: Lexicon(entries, stored_embeddings(scorer, word_prompts(entries))))


def word_prompts(entries: WordList) -> list[str]:
    return [TEMPLATE.format(word) for word, _ in entries]


_lexicons = PerScorer[Lexicon]()


def choose_cues(lexicon: Lexicon, word_logits: Tensor, allowed: Tensor) -> list[list[str]]:
    """Each photo's best words, given the scaled cosines [photos, words]."""
    commonness = lexicon.log_counts.clamp(max=lexicon.log_counts.quantile(_COMMON_ENOUGH))
    scores = torch.lerp(word_logits, word_logits.mean(0), _ALBUM_SHARE) + _FREQUENCY_WEIGHT * commonness
    scores -= _REUSE_COST / 2 * (word_logits.amax(0) - word_logits > _CLEAR_LEAD)
    scores = scores.masked_fill(~allowed, -torch.inf)
    covered = torch.zeros_like(scores)
    cues: list[list[str]] = [[] for _ in scores]
    # In rounds, so that one photo's third word is never another's best.
    for _ in range(min(CUES_PER_PHOTO, int(allowed.sum()))):
        for photo, words in enumerate(cues):
            word = int((scores[photo] - _SYNONYM_COST * covered[photo]).argmax())
            words.append(lexicon.words[word])
            scores[:, word] -= _REUSE_COST
            scores[photo, word] = -torch.inf
            covered[photo] = torch.maximum(covered[photo], lexicon.nearness(word))
    return cues


def cue_subjects(lexicon: Lexicon, cues: Sequence[Sequence[str]]) -> Tensor:
    """[photos, width]: the mean direction of each photo's cues, or zeros where it has none."""
    return normalize(torch.stack([lexicon.centred[[lexicon.index[w] for w in words]].sum(0) for words in cues]), dim=-1)


def photo_cues(lexicon: Lexicon, photos: Tensor, logit_scale: float, exclude: Iterable[str] = ()) -> list[list[str]]:
    return choose_cues(lexicon, logit_scale * lexicon.cosines(photos), lexicon.allowed(exclude))
