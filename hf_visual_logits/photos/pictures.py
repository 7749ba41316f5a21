"""Picture files, each with all that it and the files around it record. Nothing is read until it is asked for."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path

from .file_names import File, folded, is_picture, original_stem
from .metadata import Metadata, owners_words, read_metadata
from .places import Position
from .takeout import Sidecar, Sidecars, album_of
from .written_times import time_in_name


class Catalogue:
    """Which of some files belong together, by their names."""

    def __init__(self, files: Sequence[File]) -> None:
        self.sidecars = Sidecars(files)
        self._xmp = {(name.parent, folded(name.stem)): path for name, path in files if name.suffix.lower() == ".xmp"}
        self._pictures = {file: Picture(file, self) for file in files if is_picture(file.name)}
        self._by_stem: dict[tuple[Path, str], list[Picture]] = defaultdict(list)
        for (name, _), picture in self._pictures.items():
            self._by_stem[album_of(name.parent), folded(name.stem)].append(picture)

    def picture(self, file: File) -> "Picture":
        return self._pictures.get(file) or Picture(file, self)

    def named(self, stem: str, folder: Path) -> list["Picture"]:
        return self._by_stem.get((album_of(folder), stem), [])

    def xmp_of(self, photo: Path) -> Path | None:
        """darktable and digiKam write `a.jpg.xmp`, and Lightroom and Apple Photos write `a.xmp`."""
        return self._xmp.get((photo.parent, folded(photo.name))) or self._xmp.get((photo.parent, folded(photo.stem)))


class Picture:
    def __init__(self, file: File, catalogue: Catalogue) -> None:
        self.name, self.path = file
        self.copies: list[Picture] = []  # the same file in other albums, where its sidecar may say more
        self._catalogue = catalogue

    @cached_property
    def metadata(self) -> Metadata:
        return read_metadata(self.path, self._catalogue.xmp_of(self.name))

    @cached_property
    def originals(self) -> list["Picture"]:
        """What it is an edited copy of. A name alone proves little, since a camera's counter comes round."""
        return [other for other in self._named_as_originals if len({self.moment, other.moment} - {None}) < 2]

    @property
    def namesakes(self) -> list["Picture"]:
        """The pictures beside it that differ in their suffix alone."""
        named = self._catalogue.named(folded(self.name.stem), self.name.parent)
        return [other for other in named if other.name.suffix.lower() != self.name.suffix.lower()]

    @cached_property
    def sidecar(self) -> Sidecar | None:
        """An edited copy shares its original's, even where that is missing, and the copy of a HEIC may be a JPEG."""
        originals = [folded(original.name.name) for original in self.originals]
        if not self._named_as_originals and (stem := original_stem(self.name)) != folded(self.name.stem):
            originals = [stem + suffix for suffix in (self.name.suffix.lower(), ".heic", ".jpg")]
        return self._catalogue.sidecars.of(self.name, originals)

    @property
    def moment(self) -> datetime | None:
        """The second at which the camera's clock stood."""
        return self.metadata.taken and self.metadata.taken.replace(tzinfo=None, microsecond=0)

    @property
    def sidecar_time(self) -> datetime | None:
        return next((sidecar.time for sidecar in self._sidecars if sidecar.time), None)

    @property
    def own_time(self) -> datetime | None:
        taken = (picture.metadata.taken for picture in (self, *self.originals))
        return next(filter(None, taken), None) or time_in_name(self.name.stem) or self.metadata.saved

    @property
    def position(self) -> Position | None:
        """A sidecar's goes first, since corrections are kept there."""
        positions = [sidecar.position for sidecar in self._sidecars]
        positions += [picture.metadata.position for picture in (self, *self.originals)]
        return next(filter(None, positions), None)

    @property
    def note(self) -> str | None:
        """What its owner wrote about it."""
        texts = [sidecar.description for sidecar in self._sidecars]
        texts += [text for picture in (self, *self.originals) for text in picture.metadata.descriptions]
        notes = (owners_words(text, self.metadata.camera) for text in texts if text)
        return next(filter(None, notes), None)

    @property
    def favourite(self) -> bool:
        return any(sidecar.favourite for sidecar in self._sidecars)

    @property
    def _sidecars(self) -> list[Sidecar]:
        return [picture.sidecar for picture in (self, *self.copies) if picture.sidecar]

    @cached_property
    def _named_as_originals(self) -> list["Picture"]:
        stem = original_stem(self.name)
        return self._catalogue.named(stem, self.name.parent) if stem != folded(self.name.stem) else []
