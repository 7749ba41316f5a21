import pytest

from hf_visual_logits.formats.story import Story
from hf_visual_logits.report.headings import dates_of, places_of, without_hidden


def story(**fields):
    return Story("", (), True, (), {}, **fields)


@pytest.mark.parametrize(
    ("last", "span"),
    [
        ("2024-06-01", "1 June 2024"),
        ("2024-06-03", "1–3 June 2024"),
        ("2024-07-01", "1 June – 1 July 2024"),
        ("2025-06-01", "1 June 2024 – 1 June 2025"),
    ],
)
def test_a_span_of_days_says_each_part_once(last, span):
    assert dates_of(story(dates=(last, None, "2024-06-01")), range(3)) == span


def test_the_three_most_photographed_places_are_listed_in_order():
    places = ("Évora, Portugal", "Faro, Portugal", *["Tavira, Portugal", "Cádiz, Spain", "Faro, Portugal"] * 2)
    assert places_of(story(places=places), range(8)) == "Faro and Tavira, Portugal · Cádiz, Spain"


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        *[(name, "") for name in ("1 June 2024", "June 1st, 2024", "20240601", "2024 / 06 / 01", "01.06.24", "Lisbon")],
        ("2024_06_01 - Lisbon - The zoo", "The zoo"),
        ("Photos from 2024", "Photos"),
        ("Day 2 (Saturday 1 June)", "Day 2"),
        ("Lost in Lisbon, Portugal", "Lost"),
        *[(name, name) for name in ("Day 1", "May's party", "Route 66", "The march")],
    ],
)
def test_a_chapters_name_loses_what_is_hidden(name, shown):
    assert without_hidden(story(places=("Lisbon, Portugal",), show_dates=False, show_places=False), name) == shown
    assert without_hidden(story(places=("Lisbon, Portugal",)), name) == name
