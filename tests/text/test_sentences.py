import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_visual_logits.text.sentences import find_sentences, repeated_share, sentence_length, split_sentences

WHOLE = [
    "Mr. Lee met Dr. Wu.",
    "It cost 3.5 dollars.",
    'She said "stop."',
    "We waited… and waited.",
    "We waited... and waited!",
    '"Look!" she said.',
    "We left at 9 p.m. on Monday.",
    "What a day?!",
    "We flew to St. Louis.",
    "We had fun .",
    "We saw J. K. Rowling.",
    "海はきれいだった。",
]


@given(st.lists(st.sampled_from(WHOLE), min_size=1, max_size=8), st.sampled_from([" ", "  ", "\n", "\n\n"]))
def test_any_run_of_sentences_is_counted_right(sentences, gap):
    assert find_sentences(gap.join(sentences)).finished == sentences


@given(st.text(alphabet='ab AB.!?"…。:\n1', max_size=40))
def test_spans_are_in_order_and_hold_words(text):
    found = find_sentences(text)
    edges = [edge for span in found.spans for edge in span] + [found.rest_start, len(text)]
    assert edges == sorted(edges)
    assert all(any(map(str.isalnum, sentence)) for sentence in found.finished)


@pytest.mark.parametrize(
    "text",
    [
        "Here is a story: We left. We came back.",
        "Sure! Here's your story:\n\nWe left. We came back.",
        "1. We left.\n2. We came back.",
        "**A Day Out**\n\nWe left. We came back.",
        "... We left. . We came back.",
    ],
)
def test_a_preamble_or_a_list_number_is_no_sentence(text):
    assert find_sentences(text).finished == ["We left.", "We came back."]


@pytest.mark.parametrize("typed", ["2. Advent came and", "- We", "...and so", "Photo 1: we", "2 . advent came and"])
def test_what_the_owner_typed_is_never_taken_for_a_list_number(typed):
    found = find_sentences(f"{typed} left.\n2. We came back.", typed=len(typed))
    assert found.finished == [f"{typed} left.", "We came back."]


def test_a_complete_text_keeps_a_last_sentence_without_a_mark():
    assert split_sentences("We left.\nThe end") == ["We left.", "The end"]


def test_the_share_of_repeated_pairs():
    assert repeated_share(list("ababc"), 2) == 1 / 4
    assert repeated_share(["a"], 2) == 0


@pytest.mark.parametrize(
    "sentences",
    [
        ["我们到了海边。", "真漂亮！", "你去过吗？"],
        ["我们到了海边.", "真漂亮!", "我们走了3.5公里。"],
        ["“真美！”她笑着说。", "她喊道：“快看！”", "我们都笑了。"],
        ["「きれい！」と娘が言った。", "「行こう。」", "とても楽しかった。"],
        ["３．５キロ歩いた．", "楽しかった｡", "また来たい。"],
    ],
)
def test_chinese_and_japanese_sentences_end_without_a_space(sentences):
    assert find_sentences("".join(sentences)).finished == sentences


def test_two_chinese_characters_are_as_long_as_a_word():
    assert sentence_length("我们到了海边") == sentence_length("We reached it.") == 3
