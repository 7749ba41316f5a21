import pytest

from hf_visual_logits.text.questions import asks_for_story, questions_in


def only(*messages):
    (question,) = questions_in(messages)
    return question


@pytest.mark.parametrize(
    "message",
    [
        "Is there a cat?",
        "is there a cat in the image",
        "Does this photo show a cat?",
        "Can you see a cat here? Answer yes or no.",
        "Tell me whether a cat is visible.",
        "Do you spot a cat anywhere in the picture?",
        "Yes or no: does the image contain a cat?",
        "I wonder if there's a cat in this shot.",
        "Hello! Could you check if a cat appears in my photo?",
        "True or false: there is a cat.",
    ],
)
def test_a_question_on_presence_has_one_subject_in_any_wording(message):
    question = only(message)
    assert (question.kind, question.subjects, question.denies) == ("whether", ("a cat",), False)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("What color is the car?", {"kind": "colour", "subjects": ("car",)}),
        ("Tell me the colour of her dress.", {"kind": "colour", "subjects": ("dress",)}),
        ("Where was this taken?", {"kind": "place"}),
        ("Is this a cat or a dog?", {"kind": "either", "subjects": ("a cat", "a dog")}),
        ("Is there a cat or a dog?", {"kind": "whether", "needs_all": False}),
        ("Which photo shows a boat?", {"kind": "which", "subjects": ("a boat",)}),
        ("Is there a boat in the second photo?", {"subjects": ("a boat",), "photo": 1}),
        ("Is there a boat in photo 3?", {"photo": 2}),
        ("Is there a boat in the last picture?", {"photo": -1}),
        ("Is there a boat in every photo?", {"of_every": True}),
        ("Is there a picture on the wall?", {"subjects": ("a picture on the wall",)}),
        ("Is the photo free of people?", {"subjects": ("people",), "denies": True}),
    ],
)
def test_what_is_asked_of_which_photo(message, expected):
    assert {name: getattr(only(message), name) for name in expected} == expected


def test_a_later_turn_takes_what_it_leaves_out_from_the_one_before():
    assert only("Is there a car?", "What colour is it?").subjects == ("a car",)
    again = only("Is there a car in the first photo?", "And in the last one?")
    assert (again.kind, again.subjects, again.photo) == ("whether", ("a car",), -1)


@pytest.mark.parametrize(
    "message", ["Write a haiku.", "Is Paris the capital of France?", "Could you write a poem?", "Why is it dark?", ""]
)
def test_other_messages_ask_nothing_of_the_photos(message):
    assert questions_in([message]) == []


def test_a_story_is_told_from_other_tasks():
    assert all(map(asks_for_story, ["Tell the story of my day.", "Please write a short story", "Tell about our trip"]))
    assert not any(map(asks_for_story, ["Write a title for my story.", "Write a story as JSON.", "Is there a cat?"]))
