"""Reading story corpora in the shapes that people download them."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..extras import from_extra
from ..text.files import fold_keys, numbered_lines, read_json, read_text
from ..text.sentences import split_sentences, with_capital
from ..text.written_forms import bracket_placeholders, is_vist_form, join_marks
from .annotations import coco_photos, is_coco, is_vist, vist_stories
from .tables import table_rows

_STORY_COLUMNS = ("sentences", "story", "text", "caption")
_SENTENCE_COLUMN = re.compile(r"(?:input)?sentence[ _]?(\d+)")
_SENTENCE_END = r"""[.!?]["']* *"""
_HUB_ID = re.compile(r"[\w-][\w.-]*/[\w.-]+")
_TEXT_SUFFIXES = (".txt", ".text", ".wp_target", "")
_FILE_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".txt", ".text", ".wp_target")
_LONGEST_CELL = 2**31 - 1  # The most that the csv module takes on every platform.
_SAMPLED_LINES = 200

Rows = Iterable[tuple[str, dict[str, Any]]]


def corpus_files(source: str) -> list[str]:
    """The JSON Lines files of a folder. Any other source stands for itself."""
    if not Path(source).is_dir():
        return [source]
    shown = (file for file in Path(source).iterdir() if not file.name.startswith("."))
    found = sorted(str(file) for file in shown if file.name.lower().removesuffix(".gz").endswith(".jsonl"))
    if not found:
        raise ValueError(f"{source}: no .jsonl files in this folder; name the corpus's files instead")
    return found


def read_corpus(source: str, column: str | None = None, story_per: str | None = None) -> list[list[str]]:
    """The stories of a file or a hub data set, each as its sentences.

    `column` names the column that holds them. `story_per` says whether plain text has one per "line" or "block".
    """
    path = Path(source)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".parquet" or (not path.exists() and suffix not in _FILE_SUFFIXES and _HUB_ID.fullmatch(source)):
        texts = _from_rows(_dataset_rows(source), column)
    elif suffix in (".json", ".jsonl", ".ndjson"):
        rows = read_json(path)
        if is_coco(rows):  # Each caption is a story of its own. Many were typed without a capital.
            captions = (caption for photo in coco_photos(rows[0][1], path) for caption in photo.captions)
            texts = [[with_capital(caption)] for caption in captions]
        elif is_vist(rows):
            texts = [list(story.sentences) for story in vist_stories(rows[0][1], path)]
        else:
            texts = _from_rows(rows, column)
    elif suffix in (".csv", ".tsv"):
        with _cells_of_any_size():
            texts = _from_table(path, column, tabs=suffix == ".tsv")
    elif suffix in _TEXT_SUFFIXES:
        texts = _from_plain_text(path, story_per or ("line" if suffix == ".wp_target" else None))
    else:
        raise ValueError(f"{source}: a corpus is one of {', '.join(_FILE_SUFFIXES)}, or a hub data set")

    stories = [story for parts in texts if (story := sentences_of(parts))]
    if not stories:
        raise ValueError(f"{source}: no stories in this corpus")
    return stories


def sentences_of(parts: list[str]) -> list[str]:
    """A story's parts as single sentences that end in a mark, so that they count as the planner counts them."""
    vist_form = is_vist_form(" ".join(parts))
    sentences = []
    for part in parts:
        if vist_form:
            part = re.sub(r"(?<=\w)([.!?])$", r" \1", bracket_placeholders(part))
        else:  # WritingPrompts is tokenized, marks its line breaks and tags its prompts.
            part = join_marks(re.sub(r"^\s*\[ ?[A-Z]{2} ?\].*?(?:<newline>|\n)|<newline>", " ", part))
        sentences += split_sentences(part)
    full_stop = " ." if vist_form else "."
    return [sentence + full_stop if sentence[-1].isalnum() else sentence for sentence in sentences]


def _from_rows(rows: Rows, column: str | None) -> list[list[str]]:
    texts = []
    for where, raw in rows:
        row = fold_keys(raw)
        names = _story_columns(row, column)
        if not names:
            wanted = f"no column {column!r}" if column else "no story column (name it with --column)"
            raise ValueError(f"{where}: {wanted}; found {', '.join(map(repr, raw))}")
        parts = [part for name in names for part in (row[name] if isinstance(row[name], list) else [row[name]])]
        if not all(isinstance(part, str) for part in parts):
            raise ValueError(f"{where}: {names[0]!r} must be text or a list of sentences")
        texts.append(parts)
    return texts


def _story_columns(names: Iterable[str], column: str | None) -> list[str]:
    if column:
        return [name for name in names if name == column.strip().lower()]
    numbered = sorted((int(match[1]), name) for name in names if (match := _SENTENCE_COLUMN.fullmatch(name)))
    return [name for _, name in numbered] or [name for name in _STORY_COLUMNS if name in names][:1]


@contextmanager
def _cells_of_any_size() -> Iterator[None]:
    limit = csv.field_size_limit(_LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


def _from_table(path: Path, column: str | None, tabs: bool) -> list[list[str]]:
    text = read_text(path)
    first = next((line for _, line in numbered_lines(text) if line.strip(",;\t ")), "")
    between = re.search(rf"{_SENTENCE_END}([\t;]|,(?! ))", first)
    if (between or tabs) and re.search(rf"{_SENTENCE_END}[\s,;]*$", first):  # No header, and each cell a sentence.
        return [_sentence_cells(line, between[1] if between else "\t") for _, line in numbered_lines(text)]

    def is_header(cells: list[str]) -> bool:
        return bool(_story_columns(fold_keys(dict.fromkeys(cells)), column))

    return _from_rows(table_rows(text, path, is_header, "\t" if tabs else ",;\t"), column)


def _sentence_cells(line: str, delimiter: str) -> list[str]:
    """In ROCStories' TSV, quotation marks are speech, unless they are doubled or around every cell."""
    cells = line.split(delimiter)
    if delimiter != "\t" or all(cell.startswith('"') for cell in cells):
        return next(csv.reader([line], delimiter=delimiter))
    return [cell[1:-1].replace('""', '"') if '""' in cell else cell for cell in cells]


def _from_plain_text(path: Path, story_per: str | None) -> list[list[str]]:
    text = read_text(path)
    lines = [line for _, line in numbered_lines(text)]
    blocks = re.split(r"\n\s*\n", text.strip())
    if story_per is None and 1 < len(blocks) < len(lines):
        if _could_be_stories(lines, len(blocks)):
            raise ValueError(
                f"{path}: this could be {len(lines)} stories, one a line, or {len(blocks)} between blank lines; "
                "pass --story-per line or --story-per block"
            )
        story_per = "block"
    return [[story] for story in (blocks if story_per == "block" else lines)]


def _could_be_stories(lines: list[str], blocks: int) -> bool:
    """Not lines that are wrapped or single sentences, unless blank lines are so rare that they may be strays."""
    sample = lines[:_SAMPLED_LINES]
    whole = sum(len(found := split_sentences(line)) > 1 and not found[-1][-1].isalnum() for line in sample)
    return 2 * whole > len(sample) or len(lines) > _SAMPLED_LINES * blocks


def _dataset_rows(source: str) -> Rows:
    with from_extra("train", f"{source} is no text file, and reading it as a data set"):
        from datasets import load_dataset

    try:
        if source.lower().endswith(".parquet"):
            dataset = load_dataset("parquet", data_files=source, split="train")
        else:
            dataset = load_dataset(source, split="train")
    except Exception as error:
        raise ValueError(f"{source}: neither a readable file nor a hub data set ({error})") from error
    return ((f"{source}, row {number}", row) for number, row in enumerate(dataset, 1))
