"""What the planner knows of one album. Each part is worked out when it is first needed."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from torch import Tensor
from torch.nn.functional import normalize
from transformers import PreTrainedTokenizerBase

from ..data.folders import albums_of
from ..data.photos import Photo
from ..data.sentences import content_words
from ..scoring.captioner import Captioner, as_captioner, photo_captions
from ..scoring.lexicon import load_lexicon
from ..scoring.loading import as_scorer
from ..scoring.scenes import Scene, load_scene_reader
from ..scoring.scorer import Scorer, photo_embeddings
from ..scoring.vocabulary import read_vocabulary
from ..scoring.word_list import word_list
from .lazy import lazy
from .photo_words import PhotoWords
from .settings import Settings
from .spellings import spellings_of
from .tokens import token_table

Notes = Sequence[str | None]


@dataclass
class SeenAlbum:
    embeddings: Tensor | None  # [photos, width]. None where a story is retold from its scenes alone.
    given: Sequence[Scene | None]  # for each photo, a scene in place of the scorer's
    scorer: Scorer
    settings: Settings
    tokenizer: PreTrainedTokenizerBase
    given_occasion: str | None = None

    def __len__(self) -> int:
        return len(self.given)

    def __getitem__(self, photos: slice) -> "SeenAlbum":
        return replace(
            self, embeddings=None if self.embeddings is None else self.embeddings[photos], given=self.given[photos]
        )

    @property
    def scale(self) -> float:
        return self.settings.logit_scale or float(self.scorer.logit_scale)

    @property
    def scenes(self) -> list[Scene]:
        if all(scene is not None for scene in self.given):
            return [scene for scene in self.given if scene]
        return [given or read for given, read in zip(self.given, self._reading[0], strict=True)]

    @property
    def occasion(self) -> str | None:
        return self.given_occasion or self._reading[1]

    @property
    def cues(self) -> list[list[str]]:
        """Three words for each photo or, where its scene is given, that scene's."""
        cues = self.words.cues if self.words else [[] for _ in self.given]
        return [content_words(str(scene)) if scene else words for scene, words in zip(self.given, cues, strict=True)]

    @property
    def has_scenes(self) -> bool:
        """False where all that is said of the photos is the user's own word list, or nothing."""
        return bool(self.settings.vocabulary_sources) or any(self.given)

    @lazy
    def words(self) -> PhotoWords | None:
        if self.embeddings is None or self.settings.lexicon is False:
            return None
        lexicon = load_lexicon(self.scorer, self.settings.lexicon)
        spellings = spellings_of(lexicon, self.tokenizer, token_table(self.tokenizer))
        return PhotoWords(lexicon, spellings, self.embeddings, self.scale, self.settings)

    @lazy
    def _reading(self) -> tuple[list[Scene], str | None]:
        if self.embeddings is None or not self.settings.vocabulary_sources:
            return [Scene(things=tuple(words)) for words in self.cues], None
        reader = load_scene_reader(self.scorer, read_vocabulary(self.settings.vocabulary_sources))
        return reader.read(self.embeddings, self.settings.exclude_words)


def see_albums(
    images: Any,
    notes: Any,
    captioner: str | Captioner | None,
    scorer: str | Scorer,
    settings: Settings,
    tokenizer: PreTrainedTokenizerBase,
) -> tuple[list[SeenAlbum | None], bool]:
    """The albums in `images`, and whether they are one per prompt. Those that are seen already stay as they are."""
    if isinstance(images, list) and images and all(isinstance(album, SeenAlbum) for album in images):
        return images, True
    albums, per_prompt = albums_of(images)
    notes = [notes] * len(albums) if notes is None or not per_prompt else notes
    if len(notes) != len(albums):
        raise ValueError(f"there are notes for {len(notes)} albums, but {len(albums)} albums")
    checked = [checked_notes(each, len(photos or ())) for photos, each in zip(albums, notes, strict=True)]
    check_word_lists(settings)
    seeing = as_captioner(captioner) if captioner else None, as_scorer(scorer), settings, tokenizer
    seen = [see_album(photos, each, *seeing) if photos else None for photos, each in zip(albums, checked, strict=True)]
    return seen, per_prompt


def see_album(
    photos: Sequence[Photo],
    notes: Notes,
    captioner: Captioner | None,
    scorer: Scorer,
    settings: Settings,
    tokenizer: PreTrainedTokenizerBase,
) -> SeenAlbum:
    embeddings = photo_embeddings(scorer, photos)
    if settings.merge_photos:  # as the paper gives albums to MAGIC
        embeddings = normalize(embeddings.mean(0), dim=0).expand_as(embeddings)
    given = [Scene(text=note, source="note") if note else None for note in notes]
    if captioner and (unnoted := [index for index, note in enumerate(notes) if not note]):
        for index, text in zip(unnoted, photo_captions(captioner, [photos[at] for at in unnoted]), strict=True):
            given[index] = Scene(text=text, source="captioner") if text else None
    return SeenAlbum(embeddings, given, scorer, settings, tokenizer)


def check_word_lists(settings: Settings) -> str:
    """Reads the user's word list and vocabulary, so that a bad one is refused early, and gives a digest of them."""
    words = word_list(settings.lexicon) if settings.lexicon is not False else ()
    phrases = read_vocabulary(settings.vocabulary_sources) if settings.vocabulary else ()
    return hashlib.sha256(repr((words, phrases)).encode()).hexdigest()[:16]


def checked_notes(notes: Notes | None, photos: int) -> list[str | None]:
    if notes is None:
        return [None] * photos
    if not isinstance(notes, list | tuple) or not all(note is None or isinstance(note, str) for note in notes):
        raise ValueError("notes must be a list with a text, or None, for each photo")
    if len(notes) != photos:
        raise ValueError(f"there are {len(notes)} notes for {photos} photos; give None for a photo without one")
    return [" ".join((note or "").split()) or None for note in notes]
