"""A story, with the photo that each sentence belongs to."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..photos.digests import file_digest
from ..photos.images import Photo
from ..text.languages import without_language
from ..text.names import has_name, names_in
from . import chapters
from .fingerprints import has_changed
from .outputs import SEAL_KEY, Output, blank_seal, check_outputs, write_whole
from .steps import Step
from .story_file import FOR_EACH_PHOTO, StoryRow, encoded, read_story_file, story_file

UNTITLED = "A photo story"


@dataclass(frozen=True)
class Sentence:
    text: str
    image: int  # an index into the album
    photo: Photo = field(repr=False, compare=False)
    steps: tuple[Step, ...] = field(default=(), repr=False, compare=False)  # one per token, if they were recorded
    extra: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)  # keys that its file's owner added


@dataclass(frozen=True)
class Origin:
    """What a story keeps of the file that it was opened from. Its corrected copies share it."""

    extra: dict[str, Any] = field(default_factory=dict)  # keys that the file's owner added
    fingerprints: dict[Path, str] = field(default_factory=dict, compare=False)  # of the photos, as they were saved
    versions: dict[Path, str] = field(default_factory=dict, compare=False)  # the file's digest, as last read or written


@dataclass(frozen=True)
class Story:
    """`finished` is False if the token limit cut the story short. A photo is None if the story's file had none."""

    text: str
    sentences: tuple[Sentence, ...]
    finished: bool
    photos: tuple[Photo, ...] = field(repr=False, compare=False)
    made_with: dict[str, Any] = field(repr=False, compare=False)
    title: str = field(default=UNTITLED, compare=False)
    # These three have an entry for each photo, or none at all.
    scenes: tuple[str, ...] = field(default=(), repr=False, compare=False)
    notes: tuple[str | None, ...] = field(default=(), repr=False, compare=False)
    chapters: tuple[str, ...] = field(default=(), repr=False, compare=False)  # the name of the photo's chapter
    occasion: str | None = field(default=None, repr=False, compare=False)
    id: str | None = field(default=None, repr=False, compare=False)  # in its file, where that is not the title
    origin: Origin = field(default_factory=Origin, repr=False, compare=False)
    # These two also have an entry for each photo, or none at all.
    dates: tuple[str | None, ...] = field(default=(), repr=False, compare=False)  # such as "2024-06-01"
    places: tuple[str | None, ...] = field(default=(), repr=False, compare=False)  # such as "Lisbon, Portugal"
    show_dates: bool = field(default=True, repr=False, compare=False)
    show_places: bool = field(default=True, repr=False, compare=False)
    cover: int | None = field(default=None, repr=False, compare=False)  # a photo's index; None leaves it to the export

    def __str__(self) -> str:
        return self.text

    @property
    def photo_files(self) -> list[Path]:
        """Those of the photos that are files."""
        return [Path(photo) for photo in self.photos if isinstance(photo, str | os.PathLike)]

    @property
    def unused_names(self) -> tuple[str, ...]:
        """The names that the owner gave, in `names`, the instruction or a note, and that the text lacks."""
        listed = (self.made_with.get("names") or {}).values()
        given = [name for names in listed for name in ([names] if isinstance(names, str) else names)]
        said = (without_language(self.made_with.get("instruction")), *self.notes)
        given += [name for words in said for name in names_in(words or "")]
        return tuple(name for name in dict.fromkeys(given) if not has_name(self.text, name))

    def changed_photos(self) -> list[Path]:
        """The files that hold another picture than when the story was saved."""
        saved = self.origin.fingerprints
        return [file for file in self.photo_files if file in saved and has_changed(file, saved[file])]

    def check_photos(self, or_else: str) -> None:
        if changed := self.changed_photos():
            raise ValueError(
                f"{', '.join(map(str, changed))}: the picture has changed since the story was saved, so its sentence "
                f"may not fit; put the old one back, tell the story again, or {or_else}"
            )

    def with_sentence(self, index: int, text: str) -> "Story":
        """A copy with `text` in place of one sentence, counted from 0. The rest stays as it is, paragraphs too."""
        if not 0 <= index < len(self.sentences):
            raise ValueError(f"there is no sentence {index}: this story has {len(self.sentences)}, counted from 0")
        if not (text := " ".join(text.split())):
            raise ValueError("the new sentence is empty")
        sentences = list(self.sentences)
        sentences[index] = replace(sentences[index], text=text, steps=())
        whole = "".join(gap + sentence.text for gap, sentence in zip(self._gaps(), sentences, strict=True))
        return replace(self, text=whole, sentences=tuple(sentences))

    def with_title(self, text: str) -> "Story":
        return replace(self, title=" ".join(text.split()) or UNTITLED)

    def with_cover(self, index: int | None) -> "Story":
        """A copy with that photo, counted from 0, on its cover. None leaves the choice to the export."""
        return replace(self, cover=None if index is None else self._photo(index))

    def split_chapter(self, photo: int, name: str | None = None) -> "Story":
        """A copy in which a new chapter begins at that photo, counted from 0."""
        return replace(self, chapters=chapters.split(self._chapter_names, self._photo(photo), name))

    def rename_chapter(self, photo: int, name: str) -> "Story":
        """A copy with another name for the chapter which that photo is in."""
        return replace(self, chapters=chapters.renamed(self._chapter_names, self._photo(photo), name))

    def join_chapter(self, photo: int) -> "Story":
        """A copy in which that photo's chapter is part of the one before."""
        return replace(self, chapters=chapters.joined(self._chapter_names, self._photo(photo)))

    @property
    def _chapter_names(self) -> tuple[str, ...]:
        return self.chapters or ("",) * len(self.photos)

    def _photo(self, index: int) -> int:
        if not 0 <= index < len(self.photos):
            raise ValueError(f"there is no photo {index}: this story has {len(self.photos)}, counted from 0")
        return index

    def _gaps(self) -> list[str]:
        """What stands before each sentence in the text."""
        gaps: list[str] = []
        rest = self.text
        for sentence in self.sentences:
            gap, found, rest = rest.partition(sentence.text) if sentence.text else ("", "", rest)
            gaps.append("" if not gaps else gap if found and not gap.strip() else " ")
        return gaps

    def save(self, path: str | os.PathLike[str], *, embed_photos: bool = False, overwrite: bool = False) -> None:
        """Write the story as JSON. Only the record of the decoding is left out.

        Args:
            embed_photos: Keep a copy of every photo inside the file. Otherwise only photos that are not files are kept
                there, and the others are named by their paths from the file's folder.
            overwrite: Replace any file but a photo. Otherwise a file is replaced only if this story was opened from it,
                or if `save` wrote it, and it has not changed since.
        """
        self.write(Output(Path(path), "Story.save", overwrite), embed_photos=embed_photos)

    def write(self, output: Output, *, embed_photos: bool = False) -> None:
        """`save`, in a command's name. A story that goes back into its own file holds corrections, and gets no seal."""
        path, versions = output.path.resolve(), self.origin.versions
        is_source = path in versions and path.is_file()
        if is_source and not output.overwrite and file_digest(path) != versions[path]:
            raise ValueError(f"{output.path} has changed since it was read; open it again, or save to another file")
        check_outputs([replace(output, overwrite=True) if is_source else output], self.photo_files)
        if embed_photos:
            self.check_photos("save it without embed_photos")
        row = self.as_json(self.id or self.title.strip() or UNTITLED)
        row["sentences"] = [ours | told.extra for ours, told in zip(row["sentences"], self.sentences, strict=True)]
        row = story_file(row, self.photos, None if embed_photos else path.parent, self.origin.fingerprints)
        row |= self.origin.extra
        if is_source:
            write_whole(output.path, encoded(row))
        else:
            output.write(encoded({**row, SEAL_KEY: blank_seal(output.writer)}))
        if path in versions:
            versions[path] = file_digest(path)

    @staticmethod
    def load(path: str | os.PathLike[str], *, missing_ok: bool = False) -> "Story":
        """Open what `save` wrote, or a row that `tell --json` printed.

        Args:
            missing_ok: Open the story even if some of its photos' files are gone.
        """
        path = Path(path)
        version = file_digest(path) if path.is_file() else ""  # A pipe can be read only once.
        row, photos, fingerprints = read_story_file(path)
        origin = Origin(row.model_extra or {}, fingerprints, {path.resolve(): version})
        story = replace(Story.of_row(row, photos), origin=origin)
        if not missing_ok and (missing := [str(file) for file in story.photo_files if not file.is_file()]):
            raise FileNotFoundError(
                f'{path}: cannot find {", ".join(missing)}; move the story along with its photos, or correct "photos"'
            )
        return story

    @staticmethod
    def of_row(row: StoryRow, photos: Sequence[Photo]) -> "Story":
        sentences = [Sentence(s.text, s.image, photos[s.image], extra=s.model_extra or {}) for s in row.sentences or ()]
        return Story(
            text=row.story or " ".join(sentence.text for sentence in sentences),
            sentences=tuple(sentences),
            finished=row.finished,
            photos=tuple(photos),
            made_with=row.made_with,
            title=(row.id or UNTITLED) if row.title is None else row.title,
            scenes=tuple(row.scenes),
            notes=tuple(row.notes),
            chapters=tuple(row.chapters),
            occasion=row.occasion,
            id=None if row.id == row.title else row.id,
            dates=tuple(day.isoformat() if day else None for day in row.dates),
            places=tuple(row.places),
            show_dates=row.show_dates,
            show_places=row.show_places,
            cover=row.cover,
        )

    def as_json(self, id: str) -> dict[str, Any]:
        """One row of a stories file."""
        seen = {name: list(getattr(self, name)) for name in FOR_EACH_PHOTO}
        return {
            "id": id,
            "title": self.title,
            "story": self.text,
            "sentences": [{"text": sentence.text, "image": sentence.image} for sentence in self.sentences],
            "finished": self.finished,
            **{name: value for name, value in {**seen, "occasion": self.occasion}.items() if value},
            **{name: False for name in ("show_dates", "show_places") if not getattr(self, name)},
            **({} if self.cover is None else {"cover": self.cover}),
            "made_with": self.made_with,
        }

    def _repr_html_(self) -> str:
        from ..report.storyboard import notebook_view

        return notebook_view(self)
