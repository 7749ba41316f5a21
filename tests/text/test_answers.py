import pytest

from hf_visual_logits.text.answers import is_looping, numbered_sentences, title_in

SENTENCES = {1: "We met Dr. Okafor at 9:30.", 2: "3.5 km was a long way!"}
A, B = SENTENCES.values()


@pytest.mark.parametrize(
    "answer",
    [
        f"1. {A}\n2. {B}",
        f"Sure, I can help with that.\r\n\r\n1) {A}\r\n\r\n2) {B}\r\nI hope you like it!",
        f"<think>\n1. A doctor.\n2. A road.\n</think>\n\n1. {A}\n2. {B}",
        f"The user wants two lines.</think>{A} {B}",
        f"Let me see.\n1. a doctor\n2. a road\n\nSo:\n1. {A}\n2. {B}",
        f"# A Day Out\n\n**1.** {A}\n**2.** {B}",
        f"1. **{A}**\n2. *{B}*",
        f"1. **The doctor:** {A}\n2. **The road**\n{B}",
        f"**Photo 1:**\n{A}\n\n**Photo 2:**\n{B}",
        f'- Sentence 1: "{A}"\n- Sentence 2: “{B}”',
        f"1. We met Dr. Okafor\n   at 9:30.\n2. {B}",
        f"1. {A} 2. {B}",
        f"Here is your story:\n\n{A} {B}\n\nLet me know if you want changes. I can shorten it.",
        f"* {A}\n* **{B}**",
        f'{{"1": "{A}", "2": "{B}"}}',
        f'Here you are:\n```json\n{{"sentences": ["{A}", "{B}"]}}\n```',
        f"```\n1. {A.rstrip('.')}\n2. {B}\n```",
    ],
)
def test_an_untidy_answer_gives_its_sentences(answer):
    assert numbered_sentences(answer, [1, 2]) == SENTENCES


@pytest.mark.parametrize(
    "answer",
    [
        "",
        f"<think>1. {A}\n2. {B}",
        f"1. {A}",
        f"1. {A} It was late.\n3. {B}",
        f"1. {A}\n2. {B}\n3. The end came.",
        f"{A} {B} The end came.",
        f'{{"1": "{A}", "2": "3.5 km. Or',
        f'{{"1": "{A}", "2": "..."}}',
        f'["{A}", 2]',
    ],
)
def test_a_wrong_count_is_never_taken_for_the_right_one(answer):
    assert numbered_sentences(answer, [1, 2]).keys() != {1, 2}


def test_sentences_that_are_said_again_are_passed_over():
    assert numbered_sentences(f"1. {A}\n2. {B}", [2], known={1, 2}) == {2: B}


def test_half_a_sentence_is_none():
    assert numbered_sentences(f"1. {A}\n2. It was a", [1, 2], cut=True) == {1: A}


def test_a_number_keeps_a_sentence_whole_in_any_language():
    lines = {1: "Am 3. Juni ging es los.", 2: "海はきれいだった。", 3: "ทะเลสวยมาก"}
    assert numbered_sentences(f"1. {lines[1]}\n2．海はきれいだった\n3、{lines[3]}", [1, 2, 3]) == lines


@pytest.mark.parametrize(
    "answer",
    ["**Title:** At Sea", 'Here is a title:\n\n"At Sea."', "<think>Hm.</think>\n# At Sea\nEnjoy!", "1. At Sea"],
)
def test_a_title_is_bare(answer):
    assert title_in(answer) == "At Sea"


def test_a_loop_is_told_from_long_prose():
    assert is_looping("".join(f"{number}. We had a great day at the beach.\n" for number in range(70)))
    assert is_looping("\n" * 2000)
    assert not is_looping(pytest.raises.__doc__) and len(pytest.raises.__doc__) > 2000
