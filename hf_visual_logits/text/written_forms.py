"""Normal prose and VIST form: lower case, marks split off by spaces, placeholders for names."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, cycle, repeat

from .sentences import FUNCTION_WORDS, find_sentences, split_sentences

Names = Mapping[str, str | Sequence[str]]

STAND_INS = {"male": "my friend", "female": "my friend", "location": "town", "organization": "the club"}
# For a reader who must not see which stories had placeholders. Only people who are listed together differ in name.
_PLAIN_NAMES = {"male": ["Tom", "David", "Ben"], "female": ["Anna", "Sarah", "Kate"], "location": ["Springfield"]}

_PLACEHOLDER = re.compile(rf"\[ ?({'|'.join(STAND_INS)}) ?\](?: \[ ?\1 ?\])*", re.IGNORECASE)
# VIST lost the brackets of two of its placeholders. The plain noun stands alone, after a determiner and perhaps one
# more word: "a charity organization".
_BARE_PLACEHOLDER = re.compile(
    r"(?P<determiner>\b(?:an?|the|this|that|our|my|his|her|their|its|each|another) "
    r"(?:(?!(?:is|was|in|at|to|of|on|for|from|and|location|organization) )[\w-]+ )?"
    r"|\b(?:new|next|good|great|perfect|beautiful) )?"
    r"(?<!\[)\b(?P<kind>location|organization)(?P<more>(?: (?:location|organization))*)\b"
)
_TOKEN = re.compile(
    r"""\[\w+\] | \.{2,} | -- | `` | ''
    | \b(?:mrs?|ms|dr|st|mt|jr|(?:[a-z]\.)+[a-z])\.(?!$)
    | \d+(?:[.,:]\d+)+
    | \w+?(?=n't\b) | n't\b | '(?:s|m|d|ll|re|ve)\b
    | \w+(?:(?:[-/]|'(?!(?:s|m|d|ll|re|ve|t)\b))\w+)* | \S""",
    re.VERBOSE,
)
_SPLIT_OFF = re.compile(r"(?<=[a-z\d\]]) (?:[.!?,](?!\S)|n't\b|'(?:s|m|d|ll|re|ve)\b)|\[(?:fe)?male\]")
_JOINED = re.compile(r"(?<=[a-z]{3})[.!?,](?!\S)|[a-z]n['’]t\b|[a-z]['’](?:s|m|d|ll|re|ve)\b")
_PROPER = re.compile(
    r"\b(?:i(?!\.e)|(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|april|june|july|august"
    r"|september|october|november|december|christmas|halloween|easter|thanksgiving)\b"
)
_PLAIN_MARKS = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "…": "...", "—": "--"})
_RUN_ON = re.compile(
    rf"(?<=[a-z])[,;!?]+(?=[a-z])|\.{{2,}}(?=\w)|(?<=[a-z]{{2}})\.(?=(?:{'|'.join(FUNCTION_WORDS)})\b)"
)


def is_vist_form(text: str) -> bool:
    return text == text.lower() and bool(re.search(r"\w [.!?](?:\s|$)", text))


def to_vist_form(text: str) -> str:
    """Text that is in VIST form already changes only in its spacing."""
    text = " ".join(text.split())
    if is_vist_form(text):
        return text
    text = text.lower().replace("’", "'").replace("‘", "'").replace("…", "...")
    text = re.sub(r"\b(can)(not)\b|\b(gon|wan)(na)\b", lambda match: " ".join(filter(None, match.groups())), text)
    text = re.sub(r'“|(?<![^\s(\[])"', " `` ", text)
    return " ".join(_TOKEN.findall(re.sub('[”"]', " '' ", text).strip()))


def bracket_placeholders(text: str) -> str:
    """VIST form with every placeholder in brackets."""

    def bracket(match: re.Match[str]) -> str:
        if match["determiner"] and not match["more"]:
            return match[0]
        return f"{match['determiner'] or ''}[{match['kind']}]"

    return _BARE_PLACEHOLDER.sub(bracket, text)


def join_marks(text: str) -> str:
    """Undo a tokenizer's spacing: "did n't stop ." becomes "didn't stop."."""
    text = re.sub(r"``\s*", '"', re.sub(r"\s*''", '"', text))
    text = re.sub(r"-lrb-", "(", re.sub(r"-rrb-", ")", text))
    text = re.sub(r" ([.,!?;:%)]|n['’]t\b|['’] ?(?:s|m|d|ll|re|ve|t)\b)", lambda m: m[1].replace(" ", ""), text)
    text = re.sub(r"(?<=s) '(?= )", "'", re.sub(r"([($#]) ", r"\1", text))
    return re.sub(r"\b(gon|wan) na\b", r"\1na", " ".join(text.split()))


def restore_case(text: str) -> str:
    letters = list(_PROPER.sub(lambda match: match[0].capitalize(), text))
    found = find_sentences(text, skip_preamble=False)
    for start in [*(start for start, _ in found.spans), found.rest_start]:
        start += text[start : start + 1] in ('"', "(")
        if start < len(letters):
            letters[start] = letters[start].upper()
    return "".join(letters)


def to_prose(text: str) -> str:
    """Normal case and spacing, with a neutral stand-in for each placeholder."""
    return sentences_in_prose([text])[0]


def as_read(text: str) -> str:
    """Prose exactly as it was written. VIST form becomes prose, with ordinary names for its placeholders."""
    if not _surely_vist_form(text):
        return text.strip()
    text = bracket_placeholders(" ".join(text.split()))
    names: dict[str, list[str]] = {}
    end, place = 0, 0
    for match in _PLACEHOLDER.finditer(text):
        place = place + 1 if end and text[end : match.start()] in (" and ", " , ", " , and ") else 0
        choices = _PLAIN_NAMES.get(match[1], [STAND_INS[match[1]]])
        names.setdefault(match[1], []).append(choices[place % len(choices)])
        end = match.end()
    return sentences_in_prose([text], names)[0]


def evened(text: str) -> str:
    """One case, spacing and style of marks, whichever form the text came in. No word changes.

    VIST form has lost the capitals of names, so prose loses them too.
    """
    text = join_marks(" ".join(text.lower().translate(_PLAIN_MARKS).split()))
    text = re.sub(r'" ?([^"]*?) ?"', r'"\1"', re.sub(r"(?<!\w)[`'] ?(\w[^']*?) ?'(?!\w)", r"'\1'", text))
    text = re.sub(r"(?<=\w) '(?!\w)", "'", text)
    text = _RUN_ON.sub(r"\g<0> ", re.sub(r" ?(--|[&@]) ?", r" \1 ", text))
    return restore_case(text.strip().replace("--", "—"))


def has_placeholders(text: str) -> bool:
    return bool(_PLACEHOLDER.search(bracket_placeholders(text) if _surely_vist_form(text) else text))


def _surely_vist_form(text: str) -> bool:
    """People also type in lower case, and put a space before a mark now and then. Some in VIST typed no marks."""
    return text == text.lower() and len(_SPLIT_OFF.findall(text)) > len(_JOINED.findall(text))


def sentences_in_prose(sentences: Sequence[str], names: Names | None = None, opening: str = "") -> list[str]:
    """`to_prose`, with placeholders filled from `names` in turn, and the opening as its writer typed it."""
    given = {**STAND_INS, **(names or {})}
    turns = {kind: cycle([value] if isinstance(value, str) else value) for kind, value in given.items()}
    prose = []
    for text, typed in zip(sentences, chain(split_sentences(opening, as_typed=True), repeat("")), strict=False):
        text = bracket_placeholders(text) if is_vist_form(text) else text
        text = _PLACEHOLDER.sub(lambda match: next(turns[match[1].lower()]), join_marks(text))
        text = restore_case(re.sub(r"\b(?:[Tt]he|[Mm]y|[Oo]ur) (?:friend )?(my friend|the club)\b", r"\1", text))
        retold = typed and to_prose(to_vist_form(typed))
        prose.append(typed + text[len(retold) :] if text.lower().startswith(retold.lower()) else text)
    return prose


def check_names(names: Names) -> None:
    for kind, value in names.items():
        if kind not in STAND_INS:
            raise ValueError(f"names: unknown placeholder {kind!r}; choose from {', '.join(STAND_INS)}")
        if not value:
            raise ValueError(f"names: no name is given for {kind!r}")
