"""The fonts for a book's text: typst's own Libertinus Serif, and the system's for the scripts that it lacks."""

import re
import unicodedata
from collections.abc import Mapping

import typst

_CJK_REGIONS = {"ja": "JP", "ko": "KR", "zh": "SC"}  # They draw the same characters differently.
_PREFERRED = ("Noto Naskh Arabic", "Noto Serif Devanagari", "Noto Serif Hebrew", "Noto Serif")
EMOJI = ("Noto Color Emoji", "Apple Color Emoji", "Segoe UI Emoji")
_MOST_NAMED = 5
# An ordinary PDF gets an empty box for a character that no font has, without a word. PDF/A refuses it.
_PROBE = b"#set document(date: auto)\n#sys.inputs.text"


def language_of(text: str) -> str:
    """As far as it decides the fonts and where a line may break."""
    scripts = {"ja": "[\u3040-\u30ff]", "ko": "[\uac00-\ud7af]", "zh": "[\u3400-\u9fff]"}
    return next((language for language, letters in scripts.items() if re.search(letters, text)), "en")


def families(language: str) -> list[str]:
    """In the order of choice. After these, typst tries every other font that it finds."""
    region = _CJK_REGIONS.get(language, "SC")
    return ["Libertinus Serif", *_PREFERRED, f"Noto Serif CJK {region}", f"Noto Sans CJK {region}"]


def is_right_to_left(text: str) -> bool:
    """Its first letter decides, as with `dir="auto"` in a page."""
    return next((kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL")), "L") != "L"


def check_characters(texts: Mapping[str, str], fonts: typst.Fonts) -> None:
    """Refuse texts, given by where they stand, with a character that none of the fonts has."""

    def lacking(characters: str) -> str:
        try:
            typst.compile(_PROBE, font_paths=fonts, sys_inputs={"text": " ".join(characters)}, pdf_standards="a-2b")
        except typst.TypstError as error:
            if len(characters) == 1:  # PDF/A has other rules too, which are nothing to us.
                return characters if "could not be displayed" in error.message else ""
            return lacking(characters[: len(characters) // 2]) + lacking(characters[len(characters) // 2 :])
        return ""

    if not (missing := set(lacking("".join(sorted(set("".join(texts.values()))))))):
        return
    found = {where: "".join(dict.fromkeys(c for c in text if c in missing)) for where, text in texts.items()}
    problems = [f"{characters[:20]!r} in {where}" for where, characters in found.items() if characters]
    raise ValueError(
        f"no font on this computer can print {', '.join(problems[:_MOST_NAMED])}"
        f"{' and more' * (len(problems) > _MOST_NAMED)}; install {' and '.join(sorted(set(map(_font_for, missing))))}"
        ", or change the text. The fonts are free at fonts.google.com/noto, and the brackets name Debian's packages"
    )


def _font_for(character: str) -> str:
    script = unicodedata.name(character, "").partition(" ")[0]
    if (
        script in ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH")
        or "\u3000" <= character <= "\u30ff"
    ):
        return "Noto Serif CJK (fonts-noto-cjk)"
    if "\U0001f000" <= character <= "\U0001faff" or unicodedata.category(character) == "So":
        return "Noto Color Emoji (fonts-noto-color-emoji)"
    if unicodedata.category(character)[0] in "LM":
        return f"Noto for {script.title()} (fonts-noto-core)"
    return "Noto Sans Symbols (fonts-noto-core)"
