"""What a book says of when and where: dates and places as a reader would write them, and names without hidden ones."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import date

from ..formats.story import Story

_MOST_PLACES = 3
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_MONTH = rf"(?:{'|'.join(f'{month[:3]}(?:{month[3:]})?' for month in _MONTHS)}|Sept)\.?"
_DAY, _YEAR = r"[0-3]?\d(?:st|nd|rd|th)?", r"(?:18|19|20)\d\d"
_DAYS, _MARK = rf"{_DAY}(?: ?[-–] ?{_DAY})?", r"(?:[-_.:/ ]| / )"
_DATE = (
    rf"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day,? )?(?:{_YEAR}{_MARK}{_MONTH}(?:{_MARK}{_DAYS})?"
    rf"|{_DAYS}\.?{_MARK}?(?:of )?{_MONTH}(?:,?{_MARK}?{_YEAR})?"
    rf"|{_MONTH} ?{_DAYS}(?:,? {_YEAR})?|{_MONTH},?{_MARK}?{_YEAR}"
    rf"|{_YEAR}(?:{_MARK}?[01]?\d(?:{_MARK}?{_DAYS})?)?|\d\d?[-_./]\d\d?[-_./](?:{_YEAR}|\d\d))"
)
_PUNCTUATION = " ,;:/_-–—·"


def dates_of(story: Story, photos: range) -> str:
    """Such as "1–3 June 2024". Empty if they are hidden or unknown."""
    known = story.dates[photos.start : photos.stop] if story.show_dates else ()
    if not (days := sorted(date.fromisoformat(day) for day in known if day)):
        return ""
    first, last = ([str(day.day), _MONTHS[day.month - 1], str(day.year)] for day in (days[0], days[-1]))
    while first and first[-1] == last[len(first) - 1]:
        first.pop()
    return (" – " if len(first) > 1 else "–").join(filter(None, (" ".join(first), " ".join(last))))


def places_of(story: Story, photos: range) -> str:
    """The most photographed, in the order of the photos, such as "Lisbon and Sintra, Portugal"."""
    counts = Counter(filter(None, story.places[photos.start : photos.stop] if story.show_places else ()))
    chosen = dict(counts.most_common(_MOST_PLACES))
    towns: dict[str, list[str]] = {}
    for town, _, country in (place.partition(",") for place in counts if place in chosen):
        towns.setdefault(country.strip(), []).append(town)
    return " · ".join(", ".join(filter(None, (_listed(names), country))) for country, names in towns.items())


def is_date(name: str) -> bool:
    return bool(re.fullmatch(_DATE, name, re.IGNORECASE))


def hidden_in(story: Story, text: str) -> list[str]:
    return [found["hidden"] for pattern in _hidden(story) for found in pattern.finditer(text)]


def without_hidden(story: Story, name: str) -> str:
    """A chapter's name may be its day, or a folder's such as "2024-06-01 Lisbon"."""
    if not hidden_in(story, name):
        return name
    for pattern in _hidden(story):
        name = pattern.sub(" ", name)
    name = re.sub(r"\([\s,]*\)|\[\s*\]|(?<=\s)[-–/,·&](?=\s+[-–/,·&])", "", name)
    return re.sub(r"^(?:and|to|&)\b|\b(?:and|to)$", "", " ".join(name.split())).strip(_PUNCTUATION + "&")


def _hidden(story: Story) -> list[re.Pattern[str]]:
    """Each takes a word that leads up to it along, as in "Lost in Lisbon"."""
    kinds = [] if story.show_dates else [f"(?i:{_DATE})"]
    if not story.show_places and (parts := _parts(story.places)):
        kinds.append("|".join(re.escape(form) for part in parts for form in (part, part.lower(), part.upper())))
    lead = r"(?:\b(?:in|on|at|to|of|from) )?"
    return [re.compile(rf"{lead}(?<![^\W_])(?P<hidden>{kind})(?![^\W_])") for kind in kinds]


def _parts(places: Iterable[str | None]) -> list[str]:
    """Towns and countries, the longest first."""
    parts = {part.strip() for place in filter(None, places) for part in place.split(",")}
    return sorted(parts - {""}, key=len, reverse=True)


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
