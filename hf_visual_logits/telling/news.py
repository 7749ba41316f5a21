"""What the writer is told of a new day or place: a few words before the scene of the photo with which it begins."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta

from ..formats.story import Story
from ..scoring.album import Album

Entries = Sequence[str | None]


def for_each_photo(entries: Entries | None, photos: int, what: str) -> tuple[str | None, ...]:
    """As a `Story` keeps its dates or places: empty if no photo has one."""
    if not entries:
        return ()
    if not isinstance(entries, list | tuple) or not all(entry is None or isinstance(entry, str) for entry in entries):
        raise ValueError(f"{what} must be a list with a text, or None, for each photo")
    if len(entries) != photos:
        raise ValueError(f"there are {len(entries)} {what} for {photos} photos; give None for a photo without one")
    texts = tuple(" ".join((entry or "").split()) or None for entry in entries)
    return texts if any(texts) else ()


def news_of(dates: Entries, places: Entries) -> tuple[str, ...]:
    """A photo with no date or place stays with the one before. The first place is news, and the first day is not."""
    news, last_day, last_place = [], None, None
    for at in range(len(dates or places)):
        day = _day(text) if dates and (text := dates[at]) else last_day
        place = (places[at] if places else None) or last_place
        words = []
        if day and last_day and day != last_day:
            words.append("the next day" if day - last_day == timedelta(days=1) else "another day")
        if place and place != last_place:
            words.append(f"in {place.partition(',')[0]}")
        news.append(" ".join(words))
        last_day, last_place = day, place
    return tuple(news)


def shown_news(story: Story) -> tuple[str, ...]:
    """What is hidden must not come back in a sentence."""
    news = news_of(story.dates if story.show_dates else (), story.places if story.show_places else ())
    return news or ("",) * len(story.photos)


def with_news(album: Album, news: Sequence[str]) -> Album:
    return replace(album, news=tuple(news)) if any(news) else album


def _day(text: str) -> date:
    with suppress(ValueError):
        if (day := date.fromisoformat(text)).isoformat() == text:  # A story file takes no other of ISO's forms.
            return day
    raise ValueError(f'a date is written as "2024-06-01", not as {text!r}')
