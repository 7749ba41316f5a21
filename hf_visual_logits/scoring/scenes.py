"""Reading what a photo shows: who, doing what, with which things, where. Each part is left out when unsure."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil
from typing import Literal

import torch
from torch import Tensor

from ..text.sentences import content_words
from .once import PerScorer
from .scorer import Scorer
from .stored_embeddings import stored_embeddings
from .vocabulary import TEMPLATES, Phrase, Vocabulary
from .word_list import words_in

# A match is counted in standard deviations of a photo's cosines to all phrases, which any scorer has.
_SHARPNESS = 4.0  # logits per deviation
# The share of its kind that a phrase needs, together with the narrower phrases under it.
_SURE = {"who": 0.45, "doing": 0.3, "things": 0.3, "places": 0.55, "occasions": 0.35}
_SURE_IF_GRAVE = 0.9
_EASE_IF_NOBODY = 0.5  # A photo without people is of some thing.
_NEAR_BEST = 1.5  # deviations by which a phrase may match less than the photo's best of any kind
_ALBUM_SHARE = 0.3  # An album's photos are mostly taken in one place.


@dataclass(frozen=True)
class Scene:
    """What is said of one photo. `str(scene)` is the phrase, such as "a girl blowing out candles, in a kitchen"."""

    who: str | None = None
    doing: str | None = None
    things: tuple[str, ...] = ()
    place: str | None = None
    text: str = ""  # in place of the parts, where the scene was not read by the scorer
    source: Literal["scorer", "captioner", "note"] = "scorer"

    def __str__(self) -> str:
        subject = " ".join(filter(None, (self.who, self.doing)))
        return self.text or ", ".join(filter(None, (subject, *self.things, self.place)))


class _Kind:
    """The phrases of one kind, which compete for a photo."""

    def __init__(self, vocabulary: Vocabulary, kind: str) -> None:
        self.columns = [column for column, phrase in enumerate(vocabulary) if phrase.kind == kind]
        self.phrases = [vocabulary[column] for column in self.columns]
        place = {phrase.text: index for index, phrase in enumerate(self.phrases)}
        self.entails = torch.zeros(len(place), len(place))  # [narrower, broader]
        for index, phrase in enumerate(self.phrases):
            self.entails[index, [place[other.text] for other in phrase.lineage if other.text in place]] = 1
        self.is_grave = torch.tensor([phrase.grave for phrase in self.phrases], dtype=torch.bool)
        self.needed = torch.where(self.is_grave, _SURE_IF_GRAVE, _SURE[kind])

    def surest(self, matches: Tensor, banned: set[str], floor: float = -torch.inf, ease: float = 1) -> Phrase | None:
        """The narrowest phrase that is sure enough, given the matches of the whole vocabulary."""
        own = matches[self.columns]
        shares = (_SHARPNESS * own).softmax(0) @ self.entails
        chosen = None
        for index in sorted(
            (shares > self.needed.where(self.is_grave, self.needed * ease)).nonzero()[:, 0].tolist(),
            key=lambda at: -float(shares[at]),
        ):
            phrase = self.phrases[index]
            is_narrower = chosen is None or chosen in phrase.lineage
            is_seen = own[self.entails[:, index] > 0].max() >= floor
            if is_narrower and is_seen and not phrase.silent and not _uses_any(phrase.text, banned):
                chosen = phrase
        return chosen


class SceneReader:
    def __init__(self, vocabulary: Vocabulary, embeddings: Tensor) -> None:
        self._embeddings = embeddings  # [phrases, width]
        self._kinds = {kind: _Kind(vocabulary, kind) for kind in TEMPLATES}

    def read(self, photos: Tensor, exclude: Iterable[str] = ()) -> tuple[list[Scene], str | None]:
        """The scenes and the occasion of an album, given as embeddings [photos, width]."""
        banned = {" ".join(words_in(word)) for word in exclude}
        cosines = photos @ self._embeddings.T
        matches = (cosines - cosines.mean(1, keepdim=True)) / cosines.std(1, correction=0, keepdim=True).clamp(min=1e-6)
        album = matches.mean(0)
        # Many photos of a wedding could be of any party, so an occasion goes by the half that show it best.
        occasion = self._kinds["occasions"].surest(matches.topk(ceil(len(matches) / 2), dim=0).values.mean(0), banned)
        return [self._scene(photo, album, banned) for photo in matches], _text(occasion)

    def _scene(self, matches: Tensor, album: Tensor, banned: set[str]) -> Scene:
        floor = float(matches.max()) - _NEAR_BEST
        who = self._kinds["who"].surest(matches, banned)
        doing = who and self._kinds["doing"].surest(matches, banned, floor)
        thing = self._kinds["things"].surest(matches, banned, floor)
        if not (who or thing):
            thing = self._kinds["things"].surest(matches, banned, floor, _EASE_IF_NOBODY)
        place = self._kinds["places"].surest(matches.lerp(album, _ALBUM_SHARE), banned, floor)
        if who and doing and _overlap(who, doing):  # not "cheerleaders cheerleading"
            who = who.lineage[-1]
        if who and doing and doing.single and not who.lineage[-1].single:  # not "a crowd giving a speech"
            who = None
        thing = None if _overlap(thing, who, doing) else thing
        place = None if _overlap(place, doing, thing) else place
        return Scene(_text(who), _text(doing), (thing.text,) if thing else (), _text(place))


def load_scene_reader(scorer: Scorer, vocabulary: Vocabulary) -> SceneReader:
    def build() -> SceneReader:
        return SceneReader(vocabulary, stored_embeddings(scorer, [phrase.prompt for phrase in vocabulary]))

    return _readers.get(scorer, vocabulary, build)


def _text(phrase: Phrase | None) -> str | None:
    return phrase.text if phrase else None


def _overlap(phrase: Phrase | None, *others: Phrase | None) -> bool:
    """Whether it would say a word of the others again, going by the first four letters."""
    first, *rest = ({word[:4] for word in content_words(each.text)} if each else set() for each in (phrase, *others))
    return any(first & words for words in rest)


def _uses_any(text: str, words: set[str]) -> bool:
    spaced = f" {' '.join(words_in(text))} "
    return any(f" {word}{plural} " in spaced for word in words for plural in ("", "s", "es"))


_readers = PerScorer[SceneReader]()
