"""The names in what an owner wrote, known by their capitals."""

import re
import unicodedata

from .sentences import FUNCTION_WORDS, is_unspaced

_WORD = re.compile(r"[^\W\d_]+(?:(?:-|['’](?![a-z]))[^\W\d_]+)*")
_TITLES = frozenset(["aunt", "auntie", "uncle", "cousin", "grandma", "grandpa", "mr", "mrs", "ms", "miss", "dr"])
_OPENS_SENTENCE = re.compile(r"""(?:^|(?<!\bDr)(?<!\bM[rs])(?<!\bMrs)(?<!\bSt)[.!?\n])[\s"“(]*$""")
# Any word has a capital at the start of a sentence, so there only what follows it can show a name.
_AFTER_A_NAME = re.compile(
    r"""['’]s\b | (?:,|\ and|\ &)\ (?:me\b|[^\W\da-z_])
    | \ (?:is|was|has|had|got|went|came|won|took|made|met|ran|saw|found|caught
        |gets|goes|takes|meets|turns|\w{3,}ed)\b""",
    re.VERBOSE,
)


def names_in(text: str) -> list[str]:
    """Capitalised words in a row are one name, as in "Aunt Bea" and "New York"."""
    text = unicodedata.normalize("NFC", text)
    spans: list[tuple[int, int]] = []
    for word in filter(_is_name, _WORD.finditer(text)):
        goes_on = spans and text[spans[-1][1] : word.start()] == " "
        spans.append((spans.pop()[0] if goes_on else word.start(), word.end()))
    return [text[start:end] for start, end in spans]


def has_name(text: str, name: str) -> bool:
    """A part is enough, such as a first name, but a title alone is not."""
    text, words = unicodedata.normalize("NFC", text), unicodedata.normalize("NFC", name).split()
    if is_unspaced(name):
        return name in text
    parts = [word for word in words if word.lower().rstrip(".") not in _TITLES | FUNCTION_WORDS] or words
    return any(re.search(rf"(?<!\w)(?:{re.escape(part)}|{re.escape(part.title())})(?!\w)", text) for part in parts)


def _is_name(word: re.Match[str]) -> bool:
    text = word.string
    if not word[0][0].isupper() or word[0].isupper() or text.startswith(":", word.end()):  # "I", "OK", "Place:"
        return False
    if not _OPENS_SENTENCE.search(text, 0, word.start()):
        return True
    return word[0].lower() not in FUNCTION_WORDS | {"let", "today"} and bool(_AFTER_A_NAME.match(text, word.end()))
