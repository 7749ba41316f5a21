"""Finding the sentences of a text that may still be growing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

CLOSERS = "\"'”’»)]」』）*"
END_MARKS = ".!?。｡．！？؟।"
FUNCTION_WORDS = frozenset(
    """a an as at be by do he i if in is it me my no of on or so to up us we the and was for they were this with had
    there some that all out our are his her she their but from have has then when them you not into him its who will
    would could been these those your can did""".split()  # noqa: SIM905
)

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# A full stop needs a space or the end after it ("3.5" has neither). In unspaced scripts no mark does.
_ENDING = re.compile(
    rf"(?P<marks>[.!?…؟।]+)(?P<closers>(?:[{re.escape(CLOSERS)}]| ''| [”)])*)(?=\s|$|(?<=[a-z]{{2}}[.!?])[A-Z][a-z])"
    rf"|(?:[。｡！？]|(?<!\d)．|(?<=[{_UNSPACED}])[.!?]+(?=[{_UNSPACED}「“]))[。！？{re.escape(CLOSERS)}]*"
)
_TITLE = re.compile(r"(?<![\w'’])(?:mrs?|ms|dr|prof|rev|capt|sgt|lt|vs|e\.g|i\.e)$", re.IGNORECASE)
_ABBREVIATION = re.compile(r"(?<![\w'’])(?:(?i:st|mt|ft|jr|sr|etc|inc|ltd|ave|approx|(?:[a-z]\.)+[a-z])|[A-HJ-Z])$")
_OPENER = r" *\n|\s+(?:The|A|An|We|I|It|He|She|They|Then|There|This|My|Our|After|Later|Every\w*)\b(?!\.)"
_CAPITAL = r" *\n|\s*[A-ZÀ-ÖØ-ÞΑ-ΩА-Я]"
_AFTER_A_QUOTE = re.compile(r"[，、]|と(?!ても|ころ|にかく|うとう)|って|[^，。！？“「]{1,6}[说說问問喊道][。，：]")
_LOWER_CASE = re.compile(r"\s*[a-z]")
# What comes before a sentence and is no part of it: stray marks, a bullet, a list number.
_LEAD = re.compile(r"(?:[\s.!?]|[-*•](?=\s)|(?:(?i:photo|sentence) )?\d{1,2}[.):](?=\s|$))*")
# In the owner's own words it is part of the sentence, as in "2. Advent". VIST form puts a space before the mark.
_TYPED_LEAD = re.compile(rf"(?:\d{{1,2}} \.(?=\s|$))?{_LEAD.pattern}")
_SPACE = re.compile(r"\s*")
_PREAMBLE = re.compile(
    r"""\s*
    (?:(?:sure|certainly|of\ course|okay)(?:\ thing)?!\s*)?
    (?:(?:(?:sure|certainly|of\ course|okay)[,.]\s*)?
         here(?:['’]s|\ is|\ are)\b[^\n.!?:]*:(?!\d)         # Here is a story:
      |[^\n.!?]*:[*\ ]*(?=\n)                                # any first line that ends in a colon
    )?\s*
    (?:(?:\#+\ |\**title\**:)[^\n]*\n|\*\*[^\n]*\*\*\ *\n)?  # a title
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Each character of an unspaced script counts as a word, and so does each stretch of an endless one.
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]{{1,16}}")


@dataclass(frozen=True)
class Sentences:
    """A text as its finished sentences, given as spans, and the unfinished rest."""

    text: str
    spans: tuple[tuple[int, int], ...]
    rest_start: int

    @property
    def finished(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]

    @property
    def rest(self) -> str:
        return self.text[self.rest_start :]


def find_sentences(text: str, *, skip_preamble: bool = True, typed: int = 0) -> Sentences:
    """A mark at the very end finishes its sentence, though more text may undo that ("3." and then "5").

    The first `typed` characters are the owner's, and none of them is taken for a preamble or a list's number.
    """
    start, words = _next_start(text, _skip(_PREAMBLE, text, 0) if skip_preamble and not typed else 0, typed)
    spans = []
    for ending in _ENDING.finditer(text, words):
        if ending.start() > words and has_words(text[words : ending.start()]) and _ends_sentence(ending):
            spans.append((start, ending.end()))
            start, words = _next_start(text, ending.end(), typed)
    return Sentences(text, tuple(spans), start)


def typed_sentences(text: str) -> Sentences:
    """Those of a text that is all the owner's."""
    return find_sentences(text, typed=len(text))


def split_sentences(text: str, *, as_typed: bool = False) -> list[str]:
    """The sentences of a complete text, a last one without a mark included."""
    text = " ".join(text.split())
    found = typed_sentences(text) if as_typed else find_sentences(text, skip_preamble=False)
    return [*found.finished, found.rest] if has_words(found.rest) else found.finished


def next_sentence_after(doubtful: str) -> str:
    """A pattern for what shows that a text which ends in an abbreviation, or in an ellipsis, was a whole sentence."""
    return _CAPITAL if doubtful.endswith(("...", "…")) else _OPENER


def count_words(text: str) -> int:
    return len(_WORD.findall(text))


def sentence_length(text: str) -> int:
    """In words as long as English ones, which is about two characters of Chinese or Japanese."""
    return count_words(text) - len(re.findall(f"[{_UNSPACED}]", text)) // 2


def gap_after(sentence: str) -> str:
    return "" if re.search(f"[{_UNSPACED}。｡！？]\\W*$", sentence) else " "


def joined(sentences: Sequence[str]) -> str:
    return "".join(sentence + gap_after(sentence) for sentence in sentences).strip()


def content_words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d_]+", text.lower()) if word not in FUNCTION_WORDS]


def repeated_share(words: Sequence[str], size: int) -> float:
    """The share of the runs of `size` words that have come before."""
    runs = [tuple(words[at : at + size]) for at in range(len(words) - size + 1)]
    return 1 - len(set(runs)) / len(runs) if runs else 0.0


def is_unspaced(text: str) -> bool:
    return bool(re.search(f"[{_UNSPACED}]", text))


def with_capital(text: str) -> str:
    """`str.capitalize` would lower the rest, as in "A dj"."""
    return text[:1].upper() + text[1:]


def has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)


def _ends_sentence(ending: re.Match[str]) -> bool:
    text, marks = ending.string, ending["marks"]
    before = text[max(0, ending.start() - 12) : ending.start()]
    if marks in ("...", "…"):
        return bool(re.match(_CAPITAL, text[ending.end() :]))
    if marks == "." and not ending["closers"]:
        if _TITLE.search(before):
            return False
        if _ABBREVIATION.search(before):
            return bool(re.match(_OPENER, text[ending.end() :]))
    if marks and ending["closers"] and not marks.endswith("."):  # "Look!" she said.
        return not _LOWER_CASE.match(text, ending.end())
    return (
        bool(marks) or ending[0][-1] not in CLOSERS or not _AFTER_A_QUOTE.match(text, ending.end())
    )  # 「見て！」と言った。


def _next_start(text: str, at: int, typed: int) -> tuple[int, int]:
    """Where the next sentence begins, and from where on a mark can end it."""
    if (start := _skip(_SPACE, text, at)) < typed:
        return start, _skip(_TYPED_LEAD, text, start)
    start = _skip(_LEAD, text, at)
    return start, start


def _skip(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start
