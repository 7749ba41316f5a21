"""Scoring stories files side by side."""

import math
import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..formats.albums import AlbumRow, read_albums, read_references
from ..formats.shards import systems_in
from ..formats.stories import ToldStory
from ..models.defaults import DEFAULT_SCORER
from . import wording
from .intervals import FEWEST_ALBUMS, Measure, Summed
from .metric_names import METRICS, NEED_PHOTOS, NEED_REFERENCES, OVERLAP, metric_names
from .scored_set import VIST_TEST_ALBUMS, ScoredSet, gather

if TYPE_CHECKING:
    from ..scoring.reward import RewardModel
    from ..scoring.scorer import Scorer

File = str | os.PathLike[str]
Measures = Mapping[str, Measure]

_WORDING = {"repeat": wording.repeat, "distinct": wording.distinct, "words": wording.length}


def evaluate(
    stories: File | Sequence[File],
    *,
    albums: File | None = None,
    references: File | None = None,
    images: File | None = None,
    metrics: str | Iterable[str] | None = None,
    scorer: "str | Scorer" = DEFAULT_SCORER,
    reward: "File | RewardModel | None" = None,
) -> list[dict[str, Any]]:
    """One result per stories file, as `evaluate --json` prints it. Later files are also tested against the first.

    Args:
        stories: The files of a job's shards count as one, and the name of the job's output stands for them all.
        albums: An albums file, or VIST's story-in-sequence file with its photos in the folder `images`.
        references: In place of `albums`, a file of `{album_id: [reference, ...]}`.
        metrics: By default, all that the albums allow.
        reward: A reward model or its folder, for a further metric.
    """
    if (albums is None) == (references is None):
        raise ValueError("give either albums or references")
    systems = systems_in([Path(stories)] if isinstance(stories, str | os.PathLike) else map(Path, stories))
    folder = Path(images) if images else None
    known = read_albums(Path(albums), folder) if albums else read_references(Path(references or ""))
    names = _choose_metrics(metrics, known, reward is not None)
    if isinstance(reward, str | os.PathLike):
        from ..scoring.reward import RewardModel

        reward = RewardModel.load(reward)
    photos = bool(folder) or not set(names).isdisjoint(NEED_PHOTOS)
    scored = gather(systems, known, references=not set(names).isdisjoint(NEED_REFERENCES), photos=photos)

    told = [[file.stories[album.id] for album in scored.albums] for file in scored.files]
    figures = [_Figures() for _ in systems]
    for name in names:
        with closing(_measure(name, told, scored, scorer, reward)) as measured:
            first: Measures = {}
            for so_far, found in zip(figures, measured, strict=False):
                so_far.add(found, first)
                first = first or found
    notes = [*scored.notes, *_cautions(names, scored)]
    return [
        {
            "file": str(system.path),
            "albums": len(scored.albums),
            **found.values,
            "intervals": found.intervals,
            "versus_first": found.versus_first,
            "missing": file.missing,
            "extra": file.extra,
            "skipped": scored.skipped,
            "comparable": scored.is_whole_vist,
            "notes": notes,
        }
        for system, file, found in zip(systems, scored.files, figures, strict=True)
    ]


@dataclass
class _Figures:
    """What is reported of one stories file, by metric."""

    values: dict[str, float | None] = field(default_factory=dict)
    intervals: dict[str, list[float] | None] = field(default_factory=dict)
    versus_first: dict[str, dict[str, Any]] = field(default_factory=dict)

    def add(self, measures: Measures, of_first_file: Measures) -> None:
        for name, measure in measures.items():
            self.values[name] = measure.value if math.isfinite(measure.value) else None
            if isinstance(measure, Summed) and math.isfinite(measure.value):
                self.intervals[name] = measure.interval
                if isinstance(first := of_first_file.get(name), Summed) and math.isfinite(first.value):
                    self.versus_first[name] = measure.versus(first)


def _choose_metrics(asked: str | Iterable[str] | None, albums: list[AlbumRow], has_reward: bool) -> list[str]:
    lacking = {} if has_reward else {"reward": "a reward model"}
    if not any(album.references for album in albums):
        lacking |= dict.fromkeys(NEED_REFERENCES, "references")
    if not any(album.images for album in albums):
        lacking |= dict.fromkeys(NEED_PHOTOS, "the albums' photos")
    names = [name for name in METRICS if name not in lacking] if asked is None else metric_names(asked)
    names += ["reward"] if has_reward and "reward" not in names else []
    if impossible := [name for name in names if name in lacking]:
        raise ValueError(f"the metric {impossible[0]} needs {lacking[impossible[0]]}")
    return names


def _measure(
    name: str, files: list[list[ToldStory]], scored: ScoredSet, scorer: "str | Scorer", reward: "RewardModel | None"
) -> Generator[Measures, None, None]:
    """One metric, for each file in turn."""
    texts = [[story.text for story in stories] for stories in files]
    if name in OVERLAP:
        yield from _overlap(name, texts, scored)
    elif name in _WORDING:
        yield from map(_WORDING[name], texts)
    else:
        from . import by_models

        yield from by_models.measure(name, files, scored.albums, scorer, reward)


def _overlap(name: str, files: list[list[str]], scored: ScoredSet) -> Iterator[Measures]:
    from . import overlap  # They need the `eval` extra.

    references = [list(map(overlap.scored_form, album.references)) for album in scored.albums]
    forms = [list(map(overlap.scored_form, stories)) for stories in files]
    if name != "meteor":
        yield from (getattr(overlap, name)(stories, references) for stories in forms)
    elif overlap.has_java():
        with overlap.Meteor() as java:
            yield from (java.measure(stories, references) for stories in forms)
    else:
        scored.notes.append("METEOR is skipped: it needs Java, and there is no `java` on the PATH")


def _cautions(names: list[str], scored: ScoredSet) -> Iterator[str]:
    if not scored.is_whole_vist and not set(names).isdisjoint(OVERLAP):
        yield (
            f"not comparable with published figures: {len(scored.albums)} albums were scored, "
            f"not the whole of VIST's {VIST_TEST_ALBUMS:,} test albums"
        )
    if len(scored.albums) < FEWEST_ALBUMS:
        yield f"there are no intervals: they need at least {FEWEST_ALBUMS} albums"
    if len(scored.albums) == 1 and {"cider", "match"} & set(names):
        yield "with one album, CIDEr is always 0 and match always 1"
    if "photos" in names:
        yield "photo_score and photo_order flatter a method that was steered by the same scorer"
