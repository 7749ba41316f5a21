import pytest

from hf_visual_logits.scoring.word_list import word_list


def read(tmp_path, text):
    (tmp_path / "words.csv").write_text(text)
    return dict(word_list(tmp_path / "words.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "beach\t1198\nboat\t300\nBeach\t2",
        "beach 1200\nboat 300",
        "word count\nbeach 1200\nboat 300",
        "word,count\nbeach,1200.0\nboat,300.0",
        ",word,count\n0,beach,1200\n1,boat,300",
        ",0\nbeach,1200\nboat,300",
        'sep=,\nFrequency,Kind,Word\n"1,200",place,beach\n300,thing,boat\n,,',
    ],
)
def test_counts_in_each_shape_that_people_save(tmp_path, text):
    assert read(tmp_path, text) == {"beach": 1200, "boat": 300}


@pytest.mark.parametrize("text", ["word\nbeach\nboat", ",word\n0,beach\n1,boat", "word,count\nbeach,\nboat"])
def test_a_header_is_no_word(tmp_path, text):
    assert read(tmp_path, text) == {"beach": 1, "boat": 1}


@pytest.mark.parametrize("text", ["beach\nroute 66\nword", "apollo 11\napollo 13", "word\t5\nroute 66\t2"])
def test_numbers_stay_in_their_phrases(tmp_path, text):
    assert list(read(tmp_path, text)) == [line.partition("\t")[0] for line in text.splitlines()]


@pytest.mark.parametrize("line", ["boat;1.000", "boat;0,5", "boat;many", "boat;3;4", ";3"])
def test_a_doubtful_line_is_named(tmp_path, line):
    with pytest.raises(ValueError, match="line 2"):
        read(tmp_path, f"beach;5\n{line}")


def test_a_column_of_numbers_is_no_word_list(tmp_path):
    with pytest.raises(ValueError, match="most entries are numbers"):
        read(tmp_path, "count\n1200\n300")


def test_a_spreadsheets_sum_and_exponents_and_a_chats_fence_are_no_words(tmp_path):
    (tmp_path / "words.csv").write_text("```csv\nword,count\nboat,1.2E+03\ntotal eclipse,30\nTotal,1230\n```\n")
    assert word_list(tmp_path / "words.csv") == (("boat", 1200), ("total eclipse", 30))


def test_an_entry_over_two_lines_is_named(tmp_path):
    (tmp_path / "words.csv").write_text('dog,1\n"boat\nhouse",2\n')
    with pytest.raises(ValueError, match="line 2: a quotation mark is not closed"):
        word_list(tmp_path / "words.csv")
