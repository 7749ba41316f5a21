"""Photos that have been looked at: their embeddings, their scenes and the owner's notes."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

import torch
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from torch import Tensor

from ..models.defaults import DEFAULT_SCORER
from ..photos.folders import is_collection, photos_of
from ..photos.images import Photo
from ..text.sentences import content_words, has_words
from .captioner import Captioner, as_captioner, photo_captions
from .lexicon import Lexicon, load_lexicon, photo_cues
from .once import lazy
from .scenes import Scene, load_scene_reader
from .scorer import Scorer, as_scorer, photo_views
from .vocabulary import PACKAGED, read_vocabulary
from .word_check import DOUBTED, WordCheck, load_word_check
from .word_list import word_list

Notes = Sequence[str | None]
Scale = Annotated[float, Field(ge=1e-6, le=1e6)]


class Reading(BaseModel):
    """The settings by which photos are put into words."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True)

    vocabulary: tuple[Path, ...] | None = Field(
        default=None, description='Files or folders of scene phrases, among which "packaged" is the package\'s own.'
    )
    lexicon: bool | Path | dict[str, int] | tuple[str, ...] = Field(
        default=True,
        union_mode="left_to_right",
        description="The picturable words: True for the packaged list, False for none, a file, or the words.",
    )
    exclude_words: tuple[str, ...] = Field(
        default=(), description="Words that are in no scene or cue, and get no bonus."
    )
    logit_scale: Scale | None = Field(default=None, description="The factor on cosines. None is the scorer's own.")

    @field_validator("exclude_words", "vocabulary", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        if isinstance(value, str):
            return [part.strip() for part in value.split(",")]
        return [value] if isinstance(value, os.PathLike) else value

    @field_validator("lexicon", mode="before")
    @classmethod
    def _none_is_off(cls, value: Any) -> Any:
        return False if value is None else value

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """With a message of one line for what is wrong."""
        if unknown := [name for name in values if name not in cls.model_fields]:
            raise ValueError(f"unknown setting {unknown[0]!r}; choose from {', '.join(cls.model_fields)}")
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            setting = f"{problem['loc'][0]}={problem['input']!r}: " if problem["loc"] else ""
            raise ValueError(setting + problem["msg"].removeprefix("Value error, ")) from None

    @property
    def vocabulary_sources(self) -> list[str]:
        """Empty where no scenes are read: a word list of the user's own, or none, replaces the packaged phrases."""
        return list(map(str, self.vocabulary or [PACKAGED] * (self.lexicon is True)))

    def check_word_lists(self) -> str:
        """Reads the user's word list and vocabulary, so that a bad one is refused early, and gives a digest of them."""
        words = word_list(self.lexicon) if self.lexicon is not False else ()
        phrases = read_vocabulary(self.vocabulary_sources) if self.vocabulary else ()
        return hashlib.sha256(repr((words, phrases)).encode()).hexdigest()[:16]


@dataclass(frozen=True, eq=False, repr=False)
class Album:
    """What `read_photos` gives. It is taken wherever photos are, and is not embedded again.

    A slice is read as an album by itself, since a photo's place and the occasion go partly by its neighbours.
    """

    photos: tuple[Photo, ...]
    given: tuple[Scene | None, ...]  # for each photo, a scene in place of the scorer's
    embeddings: Tensor | None = None  # [photos, width]
    scorer: Scorer | None = None
    reading: Reading = field(default_factory=Reading)
    given_occasion: str | None = None
    news: tuple[str, ...] = ()  # for each photo or for none, such as "the next day in Sintra"
    regions: tuple[Tensor, ...] = ()  # for each photo or for none, [regions, width] in half precision

    @classmethod
    def of_scenes(cls, scenes: Sequence[str], occasion: str | None = None, notes: Notes | None = None) -> Self:
        """An album that is known only from words, as that of a saved story is."""
        if isinstance(scenes, str) or not scenes or not all(isinstance(scene, str) for scene in scenes):
            raise ValueError("scenes must be a list with a text for each photo")
        noted = zip(_noted(notes, len(scenes)), scenes, strict=True)
        given = tuple(note or Scene(text=scene) for note, scene in noted)
        return cls((None,) * len(scenes), given, given_occasion=occasion)

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, part: slice) -> "Album":
        if not isinstance(part, slice):
            raise TypeError("an Album takes a slice; for one photo, use its `photos` or its `scenes`")
        embeddings = None if self.embeddings is None else self.embeddings[part]
        parts = {name: getattr(self, name)[part] for name in ("photos", "given", "news", "regions")}
        return replace(self, embeddings=embeddings, **parts)

    def __repr__(self) -> str:
        return f"Album(scenes={list(map(str, self.scenes))}, occasion={self.occasion!r})"

    @property
    def scenes(self) -> list[Scene]:
        """What each photo shows; `str(scene)` is the phrase."""
        return [given or self._seen[0][at] for at, given in enumerate(self.given)]

    @property
    def occasion(self) -> str | None:
        """Such as "a wedding"."""
        return self.given_occasion or self._seen[1]

    @property
    def notes(self) -> list[str | None]:
        return [scene.text if scene and scene.source == "note" else None for scene in self.given]

    @property
    def cues(self) -> list[list[str]]:
        """Three words for each photo or, where its scene is given, that scene's."""
        return [content_words(str(given)) if given else self.seen_cues[at] for at, given in enumerate(self.given)]

    @property
    def has_scenes(self) -> bool:
        """False where all that is said of the photos is the user's own word list, or nothing."""
        return bool(self.reading.vocabulary_sources) or any(self.given)

    @property
    def scale(self) -> float:
        return self.reading.logit_scale or (float(self.scorer.logit_scale) if self.scorer else 1.0)

    def shows(self, phrase: str) -> list[float]:
        """For each photo, the probability that it shows the phrase, such as "a red car", from even odds."""
        if not isinstance(phrase, str) or not has_words(phrase):
            raise ValueError(f'shows takes a phrase, such as "a red car", not {phrase!r}')
        return self.log_odds(self.check.embed([phrase]))[:, 0].sigmoid().tolist()

    def doubted(self, text: str, photo: int) -> list[str]:
        """The picturable words of a text that this photo fails to show, and that neither scene nor occasion gives."""
        if (lexicon := self.lexicon) is None:
            return []
        given = lexicon.find(f"{self.scenes[photo]}, {self.occasion or ''}")
        said = [word for word in dict.fromkeys(lexicon.find(text)) if word not in given]
        odds = self.check.log_odds(lexicon.embeddings[said], self.views(photo))
        return [lexicon.words[word] for word, fails in zip(said, odds < DOUBTED, strict=True) if fails]

    def log_odds(self, phrases: Tensor) -> Tensor:
        """[photos, phrases], from the phrases' embeddings."""
        return torch.stack([self.check.log_odds(phrases, self.views(photo)) for photo in range(len(self))])

    def views(self, photo: int) -> Tensor:
        """[views, width]: the whole photo, and then any regions."""
        assert self.embeddings is not None
        return torch.cat([self.embeddings[photo, None], *self.regions[photo : photo + 1]])

    @property
    def check(self) -> WordCheck:
        if self.scorer is None:
            raise ValueError("this album is only words, so there is no photo to check")
        return load_word_check(self.scorer)

    @lazy
    def lexicon(self) -> Lexicon | None:
        if self.scorer is None or self.reading.lexicon is False:
            return None
        return load_lexicon(self.scorer, self.reading.lexicon)

    @lazy
    def seen_cues(self) -> list[list[str]]:
        if self.lexicon is None or self.embeddings is None:
            return [[] for _ in self.photos]
        return photo_cues(self.lexicon, self.embeddings, self.scale, self.reading.exclude_words)

    @lazy
    def _seen(self) -> tuple[list[Scene], str | None]:
        if self.scorer is None or self.embeddings is None or not self.reading.vocabulary_sources:
            return [Scene(things=tuple(words)) for words in self.cues], None
        reader = load_scene_reader(self.scorer, read_vocabulary(self.reading.vocabulary_sources))
        return reader.read(self.embeddings, self.reading.exclude_words)


def read_photos(
    photos: Any,
    *,
    scorer: str | Scorer | None = None,
    notes: Notes | None = None,
    captioner: str | Captioner | None = None,
    **reading: Any,
) -> Album:
    """Look at photos, or at a folder. No language model is loaded.

    Args:
        photos: An `Album` too, which keeps its embeddings and whatever is not given here.
        scorer: A name for `load_scorer`, or a `Scorer`.
        notes: For each photo, the owner's words in place of its scene, or None.
        captioner: An image-to-text model's name, or a function from images to texts, as the source of scenes.
        **reading: The settings `vocabulary`, `lexicon`, `exclude_words` and `logit_scale`.
    """
    album = photos
    if not isinstance(album, Album):
        listed = tuple(photos_of(photos))
        album = Album(listed, given=(None,) * len(listed))
    given = [note or scene for note, scene in zip(_noted(notes, len(album)), album.given, strict=True)]
    options = Reading.of({**dict(album.reading), **reading})
    if album is not photos:
        options.check_word_lists()
        album = _embedded(album, as_scorer(scorer or DEFAULT_SCORER))
    elif scorer and album.scorer:
        name = scorer.name if isinstance(scorer, Scorer) else str(scorer)
        if name != album.scorer.name:
            raise ValueError(f"this album was read by {album.scorer.name}, but the scorer is {name}")
    if captioner and (waiting := [at for at, scene in enumerate(given) if not scene]):
        texts = photo_captions(as_captioner(captioner), [album.photos[at] for at in waiting])
        for at, text in zip(waiting, texts, strict=True):
            given[at] = Scene(text=text, source="captioner") if text else None
    is_same = (tuple(given), options) == (album.given, album.reading)
    return album if is_same else replace(album, given=tuple(given), reading=options)


def _embedded(album: Album, scorer: Scorer) -> Album:
    wholes, regions = [], []
    for views in photo_views(scorer, album.photos):
        wholes.append(views[0].clone())
        regions.append(views[1:].half())
    return replace(album, scorer=scorer, embeddings=torch.stack(wholes), regions=tuple(regions))


def albums_in(images: Any) -> tuple[list[Any], bool]:
    """The albums in `images`, and whether they are one per prompt as opposed to one for all."""
    items = images if isinstance(images, list | tuple) else ()
    nested = [item is None or isinstance(item, Album) or is_collection(item) for item in items]
    if any(nested) and not all(nested):
        raise ValueError(f"images mixes albums or folders with what is neither: {items[nested.index(False)]!r:.200}")
    return (list(items), True) if any(nested) else ([images], False)


def _noted(notes: Notes | None, photos: int) -> list[Scene | None]:
    notes = [None] * photos if notes is None else notes
    if not isinstance(notes, list | tuple) or not all(note is None or isinstance(note, str) for note in notes):
        raise ValueError("notes must be a list with a text, or None, for each photo")
    if len(notes) != photos:
        raise ValueError(f"there are {len(notes)} notes for {photos} photos; give None for a photo without one")
    texts = (" ".join((note or "").split()) for note in notes)
    return [Scene(text=text, source="note") if text else None for text in texts]
