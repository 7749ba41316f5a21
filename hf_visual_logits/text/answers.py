"""Reading numbered sentences from a chat model's answer, however untidy it is."""

import json
import re
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress

from .sentences import CLOSERS, END_MARKS, find_sentences, has_words, is_unspaced
from .thinking import answer_in

Numbered = dict[int, str]

# "1.", "**2)**", "- Photo 3:", but not the start of "3.5 km" or "9:30".
_NUMBER = re.compile(
    r"""[\s>#*_•-]* (?:(?:photo|picture|image|sentence)\s*)? [(\[]? (\d{1,3}) [*_]*
    (?: [.:．](?!\d) | [)\]：、）] | \s+[-–—]\s | \s*$ ) (?:\*\*(?=\s|$))?""",
    re.IGNORECASE | re.VERBOSE,
)
_HEADING = re.compile(r"\s*\*\*[^*.!?。]*(?::\*\*|\*\*\s*(?::|$))")  # **At the pier:** We walked out.
_FENCE = re.compile(r"^\s*(?:```.*|-{3,}\s*)$", re.MULTILINE)
_FAREWELL = re.compile(r"\n\s*\n\W*(?:let me know|(?:i )?hope (?:you|this)|would you like|feel free)\b.*", re.I | re.S)
_MARKUP = re.compile(r"[*`\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]|(?<!\w)_+|_+(?!\w)")
_QUOTED = re.compile(r"""["“„«「]([^"“”„«»「」]*)["”“»」]""")
_ENDED = re.compile(rf"[{END_MARKS}…][{re.escape(CLOSERS)}“_\s]*$")
_LOOP_SPAN, _LOOP_RATIO = 2000, 6  # Prose shrinks to about half.


def numbered_sentences(answer: str, wanted: Sequence[int], known: Collection[int] = (), cut: bool = False) -> Numbered:
    """The sentences with the `wanted` numbers. Of an answer with another count, all that it has.

    Args:
        known: The numbers of other sentences of the story, which a model may say again.
        cut: The answer broke off, so its last sentence counts only if it has an end.
    """
    text = _FENCE.sub("", answer_in(answer, "") or "")
    if start := re.search(r'[{\[]\s*"', text):
        lists = [_in_json(text[start.start() :], wanted)]
    elif sum(map(len, lists := _lists_in_lines(text))) < min(len(wanted), 2):
        lists.append(_in_prose(text, wanted))  # It has no numbers, or has them all in one line.
    readings = []
    for found in lists:
        if cut and found and not _ENDED.search(found[max(found)]):
            del found[max(found)]
        kept = {number: line for number, line in found.items() if number in wanted or number not in known}
        readings.append({number: _ended(tidy(line)) for number, line in kept.items() if has_words(line)})
    # A model that thinks aloud without saying so lists the photos, or a draft, before its answer.
    return next((found for found in reversed(readings) if found.keys() == {*wanted}), readings[-1])


def title_in(answer: str) -> str:
    """The first line that is no preamble."""
    lines = map(tidy, _FENCE.sub("", answer_in(answer, "") or "").splitlines())
    line = next((line for line in lines if has_words(line) and not line.endswith((":", "："))), "")
    return tidy(re.sub(r"^(?:#+|1\.(?=\s))?\s*(?:(?:title|.*\btitle\b.*):)?", "", line, flags=re.I)).rstrip(".。")


def tidy(line: str) -> str:
    """Without markup, and without quotation marks around all of it."""
    line = " ".join(_MARKUP.sub("", line).split())
    return quoted[1].strip() if (quoted := _QUOTED.fullmatch(line)) else line


def is_looping(text: str) -> bool:
    """Whether a model has been saying the same thing over and over, which it may do until its context is full."""
    tail = text[-_LOOP_SPAN:].encode(errors="replace")
    return len(text) >= _LOOP_SPAN and len(tail) > _LOOP_RATIO * len(zlib.compress(tail))


def _in_json(text: str, wanted: Sequence[int]) -> Numbered:
    """An object by number, or a list, which may be an object's only list."""
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(text)
    except (ValueError, RecursionError):
        return {}
    if isinstance(value, dict):
        inner = [item for item in value.values() if isinstance(item, list)]
        value = inner[0] if len(inner) == 1 else value
    found = {}
    for key, line in (value if isinstance(value, dict) else _counted(value, wanted)).items():
        with suppress(ValueError):
            found[int(key)] = line if isinstance(line, str) else ""
    return found


def _lists_in_lines(text: str) -> list[Numbered]:
    """A number that does not rise begins another list. A sentence that has no end yet goes on in the next line."""
    lists: list[Numbered] = []
    number, is_open = 0, False
    for line in text.splitlines():
        if lead := _NUMBER.match(line):
            if not lists or int(lead[1]) <= number:
                lists.append({})
            number, line = int(lead[1]), line[lead.end() :]
            lists[-1][number] = line[heading.end() :] if (heading := _HEADING.match(line)) else line
        elif is_open:
            lists[-1][number] += f" {line}"
        else:
            continue
        so_far = lists[-1][number]
        is_open = not has_words(so_far) or (bool(line.strip()) and not _ENDED.search(so_far))
    return lists


def _in_prose(text: str, wanted: Sequence[int]) -> Numbered:
    found = find_sentences(_FAREWELL.sub("", text))
    return _counted([*found.finished, *[found.rest] * has_words(found.rest)], wanted)


def _counted(lines: Sequence[str], wanted: Sequence[int]) -> Numbered:
    """Lines that are too many get numbers that no story has."""
    return {wanted[at] if at < len(wanted) else -at: line for at, line in enumerate(lines)}


def _ended(sentence: str) -> str:
    """Only where the script's full stop is known."""
    if is_unspaced(sentence[-1:]):
        return f"{sentence}。"
    return f"{sentence}." if sentence[-1:].isalnum() and sentence[-1] < "\u0530" else sentence
