import json

import pytest

from hf_visual_logits.text.written_forms import as_read, check_names, evened, sentences_in_prose, to_prose, to_vist_form

PAIRS = [
    ("We didn't stop, and I'm glad.", "we did n't stop , and i 'm glad ."),
    ('She said "wow" on Monday!', "she said `` wow '' on monday !"),
    ("The dog's well-made bed cost $3.50.", "the dog 's well-made bed cost $ 3.50 ."),
]


@pytest.mark.parametrize(("prose", "vist"), PAIRS)
def test_prose_and_vist_form_turn_into_each_other(prose, vist):
    assert to_vist_form(prose) == vist
    assert to_prose(vist) == prose


def test_names_fill_placeholders_in_turn_and_stand_ins_the_rest():
    told = ["[female] met [female] in location .", "[male] chose a good location ."]
    assert sentences_in_prose(told, {"female": ["Ada", "Mei"], "location": "Oslo"}) == [
        "Ada met Mei in Oslo.",
        "My friend chose a good location.",
    ]


@pytest.mark.parametrize(
    ("prose", "vist", "shown"),
    [
        (
            "Ada can’t find “Paris” on Monday…",
            "ada ca n't find `` paris '' on monday ...",
            'Ada can\'t find "paris" on Monday...',
        ),
        (
            "We ate—a lot.\n\nI left (at 3.30).",
            "we ate -- a lot . i left ( at 3.30 ) .",
            "We ate — a lot. I left (at 3.30).",
        ),
        ("A birthday. We sang R&B!", "a birthday.we sang r & b !", "A birthday. We sang r & b!"),
        ("The boys' 'den' is fun.", "the boys ' 'den ' is fun .", "The boys' 'den' is fun."),
    ],
)
def test_evening_out_leaves_no_sign_of_a_texts_form(prose, vist, shown):
    assert evened(prose) == evened(vist) == shown


def test_evening_out_changes_no_word():
    text = "My friend cannot see the organization at example.org, and our location is gonna change."
    assert evened(text) == text


def test_an_unknown_placeholder_is_refused():
    with pytest.raises(ValueError, match="'dog'"):
        check_names({"dog": "Rex"})


def test_typed_stories_come_out_as_vist_has_them(shared):
    rows = map(json.loads, (shared / "stories" / "vist_val.jsonl").read_text().splitlines()[:500])
    pairs = [(row["original_text"], " ".join(row["sentences"])) for row in rows]
    unnamed = [(typed, form) for typed, form in pairs if not any(w in form for w in ("[", "location", "organization"))]
    # The rest are stories in which VIST left marks joined to words, as in "birthday.we".
    assert sum(to_vist_form(typed) == form for typed, form in unnamed) > 0.97 * len(unnamed)


@pytest.mark.parametrize(
    "text",
    ["Our charity organization met [male] .", "we loved the place. see example.org. wow !", "Oh là là !", "猫がいた。"],
)
def test_prose_is_read_as_it_was_written(text):
    assert as_read(f" {text}\n") == text


@pytest.mark.parametrize(
    ("vist", "read"),
    [
        ("a charity organization chose another location .", "A charity organization chose another location."),
        ("this is location . we joined the organization organization .", "This is Springfield. We joined the club."),
        ("[female] , [female] and [male] did n't wait", "Anna, Sarah and Ben didn't wait"),
        ("my friend [male] came .", "My friend Tom came."),
    ],
)
def test_vist_form_is_read_as_prose_with_ordinary_names(vist, read):
    assert as_read(vist) == read
