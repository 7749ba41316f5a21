import pytest

from hf_visual_logits.text.languages import is_foreign, language_asked_in, language_name


@pytest.mark.parametrize(
    ("instruction", "language"),
    [
        ("write in German", "German"),
        ("Ada and I were in Lisbon. Tell it in french, please!", "French"),
        ("Write the story in Brazilian Portuguese for my aunt.", "Brazilian Portuguese"),
        ("In Japanese.", "Japanese"),
        ("Keep it short, in Spanish", "Spanish"),
        ("Use Dutch.", "Dutch"),
        ("Language: Korean", "Korean"),
        ("German please", "German"),
        ("Bitte auf Deutsch.", "German"),
        ("请用中文写", "Chinese"),
        ("Tell of our week in French Polynesia.", None),
        ("Write that we ate in Chinese restaurants.", None),
        ("We sang in German.", None),
        ("Ada is German.", None),
        ("Wir waren in Deutschland.", None),
        (None, None),
    ],
)
def test_a_request_for_a_language_is_told_from_a_mention(instruction, language):
    assert language_asked_in(instruction) == language


def test_a_language_has_one_name():
    assert [language_name(each) for each in (" german ", "de", "pt-BR", "日本語")] == [
        "German",
        "German",
        "Portuguese (BR)",
        "日本語",
    ]
    assert [is_foreign(language_name(each)) for each in (None, "en_GB", "British English", "de")] == [False] * 3 + [
        True
    ]


@pytest.mark.parametrize("wrong", ["", "xx", 3, "German. " * 9])
def test_what_names_no_language_is_refused(wrong):
    with pytest.raises(ValueError, match="takes a name"):
        language_name(wrong)
