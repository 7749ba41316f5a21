"""The language of a story: as it is given, or as an instruction asks for it."""

import re

_BY_CODE = dict(
    entry.split(":")
    for entry in """af:Afrikaans ar:Arabic bg:Bulgarian bn:Bengali ca:Catalan cs:Czech cy:Welsh da:Danish de:German
    el:Greek en:English es:Spanish et:Estonian eu:Basque fa:Persian fi:Finnish fr:French ga:Irish gu:Gujarati he:Hebrew
    hi:Hindi hr:Croatian hu:Hungarian hy:Armenian id:Indonesian is:Icelandic it:Italian ja:Japanese ko:Korean la:Latin
    lt:Lithuanian lv:Latvian mr:Marathi ms:Malay nl:Dutch no:Norwegian pa:Punjabi pl:Polish pt:Portuguese ro:Romanian
    ru:Russian sk:Slovak sl:Slovenian sq:Albanian sr:Serbian sv:Swedish sw:Swahili ta:Tamil te:Telugu th:Thai tl:Tagalog
    tr:Turkish uk:Ukrainian ur:Urdu vi:Vietnamese zh:Chinese""".split()  # noqa: SIM905
)
_NAMES = "|".join([*_BY_CODE.values(), "Mandarin", "Cantonese", "Farsi", "Filipino"])
# "In German" asks for a language after a word for writing, or as a sentence by itself, but not in "We sang in German",
# nor before a noun, as in "Tell of our week in French Polynesia".
_REQUEST = re.compile(
    rf"""(?: \b(?:write|written|tell|told|say|narrate|translate|answer|reply|respond|story|text|captions?|please|use)\b
             [^.!?\n]{{0,60}}? (?:\b(?:in|into|to)|(?<=use))\s+
           | (?:^|[.!?,;:(\n])\s* (?:(?:only|all|and)\s+)? in\s+
           | \blanguage\s*(?::|=|is)\s*
           | ^\s* (?=\w+(?:,?\s+please)?\W*$) )
        (?P<language> (?:(?:simplified|traditional|brazilian|european|canadian|mexican|swiss|british|american)\s+)?
                      (?:{_NAMES}) )
        (?= \s*(?:$|[.!?,;:)(\n–—])
          | \s+(?:language|please|only|and|but|with|without|for|as|about|in|from|using)\b )""",
    re.IGNORECASE | re.VERBOSE,
)
_OWN_REQUESTS = {
    "Chinese": "用(?:简体|繁体|繁體)?(?:中文|汉语|漢語)",
    "Dutch": "in het nederlands",
    "French": "en fran[cç]ais",
    "German": "(?:auf|in) deutsch",
    "Italian": "in italiano",
    "Japanese": "日本語で",
    "Korean": "한국어로",
    "Polish": "po polsku",
    "Portuguese": "em portugu[eê]s",
    "Russian": "по-русски|на русском",
    "Spanish": "en (?:espa[nñ]ol|castellano)",
    "Swedish": "på svenska",
}
_OWN_REQUEST = re.compile(
    "|".join(f"(?P<{name}>(?<![a-z])(?:{words})(?![a-z]))" for name, words in _OWN_REQUESTS.items()), re.IGNORECASE
)
_LONGEST_NAME = 40


def language_name(language: str | None) -> str | None:
    """Any name will do, since a model knows more languages than any list. A code, such as "de", becomes a name."""
    if language is None:
        return None
    name = " ".join(language.split()) if isinstance(language, str) else ""
    if code := re.fullmatch(r"([a-zA-Z]{2})(?:[-_](\w{2,4}))?", name):
        known = _BY_CODE.get(code[1].lower(), "")
        name = f"{known} ({code[2]})" if known and code[2] else known
    if not name[:1].isalpha() or len(name) > _LONGEST_NAME:
        raise ValueError(f'language takes a name, such as "German"; not {language!r:.60}')
    return name.title() if name.isascii() and name.islower() else name


def is_foreign(language: str | None) -> bool:
    """Whether it is another than English, in which the scenes and the word lists are."""
    return bool(language and "english" not in language.lower())


def language_asked_in(instruction: str | None) -> str | None:
    if request := _REQUEST.search(instruction or ""):
        return " ".join(request["language"].split()).title()
    return request.lastgroup if (request := _OWN_REQUEST.search(instruction or "")) else None


def without_language(instruction: str | None) -> str:
    """The language that an instruction asks for has a capital, but is no name for the story to use."""
    return _OWN_REQUEST.sub("", _REQUEST.sub(lambda found: found[0].removesuffix(found["language"]), instruction or ""))


def story_language(language: str | None, instruction: str | None) -> str | None:
    asked = language_asked_in(instruction)
    if language and asked and asked.lower() not in language.lower() and language.lower() not in asked.lower():
        raise ValueError(f"the language is {language}, but the instruction asks for {asked}; leave one of them out")
    return language or asked
