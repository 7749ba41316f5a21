"""A model trained on scenes reads and writes numbered lines, which its user never sees."""

import pytest
import torch

from hf_visual_logits import Album, Storyteller
from hf_visual_logits.formats.profile import CueTemplate, ModelProfile
from hf_visual_logits.scoring.scenes import Scene
from tests import tiny
from tests.telling.scripted import WRITER, Streamer, colour_names, scripted, texts

DAYS = [f"We saw {letter}s." for letter in "abcdefghijkl"]


def lines(sentences, first=1):
    return "".join(f"\n{number}. {sentence}" for number, sentence in enumerate(sentences, first))


@pytest.fixture
def writer(tokenizer):
    return lambda *answers, **options: scripted(tokenizer, *answers, profile=WRITER, captioner=colour_names, **options)


def test_the_story_has_no_line_numbers(writer):
    teller = writer(" We had 2 of them.\n2. It cost 3.5 pounds!\n3. One too many.", " A day out.\nMore")
    story = teller.tell(tiny.album(2))
    assert story.text == "We had 2 of them. It cost 3.5 pounds!" and story.finished
    assert story.scenes == ("Some cherry.", "Some grass.") and story.title == "A day out"
    assert teller.prompts == [
        "<|end|>Photos:\n1. Some cherry.\n2. Some grass.\nStory:\n1.",
        "<|end|>Story: We had 2 of them. It cost 3.5 pounds!\nTitle:",
    ]
    assert ["".join(step.text for step in s.steps).strip() for s in story.sentences] == texts(story)
    assert story.made_with["captioner"] == "colour_names"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (" We left at 9 p.m.\n2. Dinner was late.", ["We left at 9 p.m.", "Dinner was late."]),
        (" We met Mr. Lee.\n2. 12 of us came.", ["We met Mr. Lee.", "12 of us came."]),
        (" We set out\n2. It rained.", ["We set out.", "It rained."]),
        (" Here is our house: a red one.\n2. It rained.", ["Here is our house: a red one.", "It rained."]),
    ],
)
def test_each_line_is_a_sentence(writer, written, expected):
    assert texts(writer(written).tell(tiny.album(2))) == expected


def test_neither_a_streamer_nor_on_text_is_shown_a_number(writer, tokenizer):
    streamer, drafts = Streamer(tokenizer), []
    teller = writer(lines(DAYS[:7])[3:], lines(DAYS[7:], first=2))
    story = teller.tell(tiny.album(12), streamer=streamer, on_text=drafts.append)
    assert (streamer.text, streamer.ends) == (" ".join(DAYS) + "<|end|>", 1)
    assert drafts[-1] == story.text == " ".join(DAYS)
    assert all(story.text.startswith(draft) for draft in drafts)


def test_a_line_break_that_is_one_token_with_the_full_stop():
    tokenizer = tiny.byte_tokenizer()
    tokenizer.add_tokens([".\n"])
    streamer = Streamer(tokenizer)
    story = scripted(tokenizer, " We set out.\n2. It rained.", profile=WRITER).tell(tiny.album(2), streamer=streamer)
    assert streamer.text.split() == ["We", "set", "out.", "It", "rained.<|end|>"]
    assert story.text == "We set out. It rained."


@pytest.mark.parametrize(
    ("opening", "in_prompt", "written"),
    [
        ("That summer", "1. That summer", " we set out.\n2. Then it rained."),
        ("That summer we set out.", "1. That summer we set out.", "\n2. Then it rained."),
        ("That summer we set out.  Then", "1. That summer we set out.\n2. Then", " it rained."),
    ],
)
def test_an_opening_is_put_into_numbered_lines(writer, opening, in_prompt, written):
    teller = writer(written)
    assert texts(teller.tell(tiny.album(2), opening=opening)) == ["That summer we set out.", "Then it rained."]
    assert teller.prompts[0].endswith(f"Story:\n{in_prompt}")


def test_a_later_window_counts_from_one_and_begins_with_the_last_photo_told(writer):
    teller = writer(lines(DAYS[:5])[3:], lines(DAYS[5:9], first=2))
    story = teller.tell(tiny.album(9), notes=[*[None] * 8, "Home again"])
    assert texts(story) == DAYS[:9] and [sentence.image for sentence in story.sentences] == list(range(9))
    scenes = ["Some cherry.", "Some grass.", "Some ocean.", "Some lemon."]
    assert teller.prompts[1] == f"<|end|>Photos:{lines([*scenes, 'Note: Home again'])}\nStory:\n1. We saw es."
    assert story.scenes == (*scenes, *scenes, "Home again") and story.notes == (*[None] * 8, "Home again")


def test_two_sentences_a_photo_have_a_line_each(writer):
    teller = writer(lines(DAYS)[3:])
    story = teller.tell(tiny.album(5), sentences_per_image=2)
    assert texts(story) == DAYS[:10] and [s.image for s in story.sentences] == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    assert "Photos:\n1. Some cherry.\n2. Some cherry.\n3. Some grass.\n" in teller.prompts[0]
    assert story.made_with["settings"]["sentences_per_image"] == 2 and teller.settings.sentences_per_image == 1


def test_names_are_given_with_the_instruction(writer):
    teller = writer(" We set out.", names={"female": ["Ada", "Mei"], "male": "Leo", "location": "Oslo"})
    teller.tell(tiny.album(1), instruction="Keep it short.")
    assert teller.prompts[0].startswith("<|end|>Owner: Keep it short. Names: Ada, Mei, Leo. Place: Oslo.\nPhotos:")


def test_a_title_that_is_given_is_not_written(writer):
    teller = writer(" We set out.", " It rained.", " Rain")
    stories = teller.tell_many([tiny.album(1), tiny.album(1)], title=[" Our  trip\n", None])
    assert [story.title for story in stories] == ["Our trip", "Rain"] and len(teller.prompts) == 3


def test_a_story_has_a_title_even_if_the_model_writes_none(writer):
    assert writer(" We set out.").tell(tiny.album(1)).title == "A photo story"


def test_a_note_is_a_cue_trained_models_cues(tokenizer):
    teller = scripted(tokenizer, " leo swam . we ate .", profile=ModelProfile(CueTemplate(), vist_form=True))
    story = teller.tell(tiny.album(2), notes=["The first swim in a lake", "Lunch"])
    assert teller.prompts == ["<|end|> first swim lake; lunch. Story:"]
    assert story.text == "Leo swam. We ate." and story.notes == ("The first swim in a lake", "Lunch")


def test_photos_with_one_scene_share_a_caption(tokenizer):
    teller = scripted(tokenizer, " A cherry is red. And more.", " Grass grows.", profile=WRITER)
    captions = teller.caption([tiny.photo("cherry"), tiny.photo("grass"), tiny.photo("cherry")])
    assert captions == ["A cherry is red.", "Grass grows.", "A cherry is red."]
    assert [prompt.split()[0] + prompt.split()[-1] for prompt in teller.prompts] == ["<|end|>Photo:Caption:"] * 2
    assert "cherry" in teller.prompts[0] and "grass" in teller.prompts[1]


def test_a_caption_begins_with_who_is_there_if_the_scene_says_more(tokenizer):
    scenes = Scene("a DJ", "dancing", ("a mural",)), Scene("a man"), Scene(things=("grass",))
    teller = scripted(tokenizer, " is dancing.", " There is a man.", " Grass grows.", profile=WRITER)
    assert teller.caption(Album((None,) * 3, scenes)) == ["A DJ is dancing.", "There is a man.", "Grass grows."]
    assert [prompt.partition("Caption:")[2] for prompt in teller.prompts] == [" A DJ", "", ""]


def test_a_caption_with_a_word_that_its_photo_does_not_show_is_written_again_without_it(model, tokenizer, tmp_path):
    (phrases := tmp_path / "phrases.txt").write_text("[things]\na cherry\ngrass\n")
    teller = Storyteller(model, tokenizer, scorer=tiny.ColourScorer(), lexicon=tiny.WORDS, vocabulary=phrases)
    ocean, cherry, stop = (ids[0] for ids in tokenizer([" ocean", " cherry", "."]).input_ids)

    def prefer_the_ocean(_, inputs, options, output):
        liked = {stop: 90} if options["input_ids"][0, -1] in (ocean, cherry) else {ocean: 90, cherry: 80}
        output.logits[..., list(liked)] = torch.tensor(list(liked.values()), dtype=torch.float32)

    with model.register_forward_hook(prefer_the_ocean, with_kwargs=True):
        assert teller.caption([tiny.photo("ocean")]) == ["ocean."]
        assert teller.caption([tiny.photo("cherry")]) == ["cherry."]


def test_a_captioners_sentence_is_the_caption(writer):
    teller = writer()
    assert teller.caption(tiny.album(2)) == ["Some cherry.", "Some grass."] and not teller.prompts


@pytest.mark.parametrize(
    "options",
    [{"preset": "magic", "lexicon": False, "num_candidates": 2}, {"profile": ModelProfile(CueTemplate())}],
    ids=["no scenes", "trained on cues"],
)
def test_a_caption_without_scenes_is_a_story_of_one_photo(tokenizer, options):
    teller = scripted(tokenizer, " We saw one. No.", " It was near.", **options)
    teller.settings = teller.settings.model_copy(update={"strength": 0.0, "degeneration_penalty": 0.0})
    assert teller.caption(tiny.album(2)) == ["We saw one.", "It was near."]
    assert not any("Caption:" in prompt for prompt in teller.prompts)
