import json
import re
import shutil
from dataclasses import replace
from pathlib import Path
from threading import Barrier

import pytest

from hf_visual_logits import Album, Job, Story, Storyteller, read_photos
from hf_visual_logits.models.defaults import API_KEY
from hf_visual_logits.scoring.scenes import Scene
from tests import tiny
from tests.chat_server import refusal, tidy_answer
from tests.telling.scripted import colour_names, texts

DAY = Album.of_scenes(["a pier", "a boat"], "a holiday")


@pytest.fixture
def load(server, scorer):
    def load(name="big", **options):
        return Storyteller.from_pretrained(name, **{"base_url": server.url, "scorer": scorer, **options})

    return load


@pytest.fixture
def teller(load):
    return load(lexicon=tiny.WORDS)


def test_a_story_has_a_sentence_for_each_photo_and_a_title(teller, server):
    server.answers = ["Sure!\n1. We met **Dr. Okafor**.\n2. Wow! Off we went.", 'Title: "At Sea"']
    story = teller.tell(DAY, instruction='Call me "Ada".\nBe brief.', notes=[None, "Leo's first trip"])
    assert [(each.image, each.text) for each in story.sentences] == [
        (0, "We met Dr. Okafor."),
        (1, "Wow! Off we went."),
    ]
    assert (story.title, story.finished, story.scenes[0]) == ("At Sea", True, "a pier")
    assert "1. a pier\n2. the owner's note: \"Leo's first trip\"" in server.asked[0]
    assert r'"Call me \"Ada\". Be brief."' in server.asked[0] and story.text in server.asked[1]


def test_a_wrong_count_is_asked_for_again_under_a_schema(teller, server):
    server.answers = ["1. We left.", '{"1": "We left.", "2": "We sailed."}']
    assert teller.tell(DAY, title="Ours").text == "We left. We sailed."
    first, second = (request.body for request in server.requests)
    assert "response_format" not in first
    assert second["response_format"]["json_schema"]["schema"]["required"] == ["1", "2"]


@pytest.mark.parametrize(
    ("sentence", "allowed"),
    [("We met Dr. Okafor.", True), ("我们出发了。", True), ("We met Dr. Okafor there.", False)]
    + [(blank, False) for blank in ("", " ", "...", "2", 'We "left')],
)
def test_the_schema_allows_no_blank_and_no_run_on_sentence(teller, server, sentence, allowed):
    server.answers = ['{"1": "...", "2": "..."}', '{"1": "We left.", "2": "We sailed."}']
    teller.tell(DAY, title="Ours", max_sentence_words=4)
    schema = server.requests[1].body["response_format"]["json_schema"]["schema"]
    assert bool(re.search(schema["properties"]["2"]["pattern"], sentence)) == allowed
    assert "..." not in server.asked[1]


def test_a_count_that_stays_wrong_is_refused(teller, server):
    server.usual = "We left. We sailed. We sank."
    with pytest.raises(ValueError, match=r"big gave no usable answer in 3 tries: it had 3 sentences .* in place of 2"):
        teller.tell(DAY)


def test_a_sentence_that_its_photo_does_not_show_is_asked_for_again(teller, server):
    photos = [tiny.photo("cherry")] * 3
    album = replace(read_photos(photos, scorer=teller.scorer), given=(Scene(text="a thing"),) * 3)
    server.answers = [
        "1. We saw the ocean.\n2. Rex ate grass.\n3. The ocean was near.",
        "1. We saw a cherry.\n3. The ocean was big.",
    ]
    story = teller.tell(album, instruction="Rex likes grass.", title="Ours")
    assert texts(story) == ["We saw a cherry.", "Rex ate grass.", "The ocean was near."]
    assert len(server.asked) == 2 and "\n1. ocean\n3. ocean\n" in server.asked[1]
    assert album.doubted("Rex ate grass.", 1) == ["grass"]


def test_a_caption_is_shared_by_its_scene_and_mended_only_for_a_photo_that_does_not_show_it(teller, server):
    photos = [tiny.photo("ocean"), tiny.photo("cherry")]
    album = replace(read_photos(photos, scorer=teller.scorer), given=(Scene(text="a thing"),) * 2)
    server.answers = ["The ocean is here.", "A cherry is here."]
    assert teller.caption(album) == ["The ocean is here.", "A cherry is here."]
    assert len(server.asked) == 2 and "\n1. ocean\n" in server.asked[1]


def test_a_long_album_goes_on_from_window_to_window(teller, server):
    server.answers = ["".join(f"{number}. Am {number}. Juni. Ja, Teil {number}\n" for number in range(1, 7))]
    shown = []
    story = teller.tell(Album.of_scenes([f"scene {n}" for n in range(10)]), title="Ours", on_text=shown.append)
    assert [each.image for each in story.sentences] == list(range(10))
    assert texts(story)[5:7] == ["Am 6. Juni. Ja, Teil 6.", "We loved part 2."]
    assert ["do not end the story" in asked for asked in server.asked] == [True, False]
    assert "1. scene 5\n" in server.asked[1] and "Teil 1" in server.asked[1]
    assert shown[-1] == story.text


def test_several_sentences_for_each_photo(teller):
    assert [each.image for each in teller.tell(DAY, sentences_per_image=2).sentences] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "answers", [["2. that Summer we sailed."], ["2. ...we sailed."], ["2. Off we went.", "2. we sailed"]]
)
def test_an_opening_stays_as_it_was_typed(teller, server, answers):
    server.answers = list(answers)
    assert texts(teller.tell(DAY, opening="We left. That summer")) == ["We left.", "That summer we sailed."]


def test_a_line_that_runs_on_keeps_the_sentences_that_fit(teller, server):
    server.answers = ["1. We left early. It was a very long way.\n2. We sailed."]
    assert teller.tell(DAY, max_sentence_words=5).text == "We left early. We sailed."


def test_the_token_limit_cuts_a_story_short(teller, server):
    server.answers = [lambda request: request.stream(["1. We left.\n2. We"], "length")]
    story = teller.tell(DAY, max_new_tokens=9, top_p=0.5, seed=7, extra_body={"top_k": 3})
    assert (story.text, story.finished) == ("We left.", False)
    sent = {"max_tokens": 9, "top_p": 0.5, "seed": 7, "temperature": 0.8, "top_k": 3}
    assert sent.items() <= server.requests[0].body.items()


def test_a_title_that_fails_does_not_cost_the_story(teller, server):
    server.answers = [tidy_answer, refusal(400, "filtered")]
    assert teller.tell(DAY).title == "A holiday"


def test_one_sentence_is_retold_between_its_neighbours(teller, server):
    story = teller.tell(Album.of_scenes(["a pier", "a boat", "a sunset"]))
    server.answers = ["2. Leo took the wheel."]
    assert texts(teller.retell(story, 1, note="Leo steers")) == [
        "We loved part 1.",
        "Leo took the wheel.",
        "We loved part 3.",
    ]
    assert all(words in server.asked[-1] for words in ("Leo steers", "1. We loved part 1.", '"We loved part 3."'))


def test_a_language_is_asked_for_everywhere_and_outlasts_saving(teller, server, tmp_path):
    server.answers = ["1. 海に着いた。\n2. 船に乗った。", "海の一日。", "1. 桟橋を歩いた。"]
    teller.tell(DAY, language="ja").save(tmp_path / "story.json")
    story = teller.retell(Story.load(tmp_path / "story.json"), 0)
    assert (story.text, story.title) == ("桟橋を歩いた。船に乗った。", "海の一日")
    assert len(server.asked) == 3 and all(asked.endswith("in Japanese.") for asked in server.asked)


def test_a_captioners_sentence_is_put_into_the_language(load, server):
    teller, server.usual = load(lexicon=tiny.WORDS, captioner=colour_names), "**Eine Kirsche.**"
    assert teller.caption(tiny.album(1)) == ["Some cherry."]
    assert teller.caption(tiny.album(1), language="German") == ["Eine Kirsche."]
    assert server.asked == ["Photo: Some cherry.\n\nWrite its sentence in German."]


def test_albums_are_told_at_once_and_a_bad_one_costs_only_itself(teller, server, albums_file, tmp_path):
    together = Barrier(3, timeout=60)

    def answer(request):
        together.wait()
        return server.usual(request)

    server.answers = [answer] * 3
    server.usual = lambda request: "No." if "sentences 1 to 3" in request.asked else tidy_answer(request)
    with Job(albums_file, tmp_path / "stories.jsonl") as job:
        outcomes = list(job.tell(teller, batch_size=3, title="Ours"))
    assert [bool(each.story) for each in outcomes] == [True, False, True] and "no usable" in str(outcomes[1].error)
    assert len(server.requests) == 1 + 3 + 1


def test_a_job_stops_with_its_server_and_goes_on_later(teller, server, albums_file, tmp_path):
    server.answers = [tidy_answer, refusal(401, "expired")]
    with Job(albums_file, tmp_path / "stories.jsonl") as job, pytest.raises(ConnectionError, match="expired"):
        list(job.tell(teller, title="Ours"))
    with Job(albums_file, tmp_path / "stories.jsonl") as job:
        with pytest.raises(ValueError, match="other language"):
            job.tell(teller, title="Ours", language="German")
        assert [each.album.id for each in job.tell(teller, title="Ours")] == ["b", "c"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"preset": "paper"}, "cannot be steered"),
        ({"repeat_penalty": 3}, "repeat_penalty would have no effect"),
        ({"sentences_per_image": None}, "no free-length mode"),
        ({"device_map": "auto"}, "device_map would have no effect"),
        ({"name": None}, "needs the name"),
        ({"name": "bundled-large"}, "needs the name"),
        ({"name": Path(__file__).parent}, "a path on this computer"),
        ({"timeout": 0}, "above 0"),
        ({"name": "bundled-small", "base_url": None, "timeout": 5}, "needs a base URL"),
    ],
)
def test_what_cannot_act_is_refused_before_the_scorer_loads(load, options, cause):
    with pytest.raises(ValueError, match=cause):
        load(scorer="open_clip:none", **options)


@pytest.mark.parametrize("option", [{"num_beams": 2}, {"streamer": object()}, {"min_sentence_words": 1}])
def test_what_cannot_act_is_refused_in_a_call(teller, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        teller.tell(DAY, **option)


def test_a_story_is_not_written_blind(load):
    with pytest.raises(ValueError, match="needs scenes"):
        load(lexicon=False).tell(tiny.album(2))


def test_a_saved_teller_holds_no_address_and_no_key(load, server, clip_folder, tmp_path, monkeypatch):
    monkeypatch.setenv(API_KEY, "sk-ours")
    teller = load(scorer=clip_folder, names={"female": "Ada"}, language="German", exclude_words=["beer"])
    teller.save_pretrained(tmp_path)
    (file,) = tmp_path.iterdir()
    assert "127.0.0.1" not in file.read_text() and "sk-ours" not in file.read_text()
    assert load(tmp_path, scorer=None).made_with() == teller.made_with()
    with pytest.raises(ValueError, match="cannot be put on the Hub"):
        teller.push_to_hub("ours")

    file.write_text(json.dumps(json.loads(file.read_text()) | {"base_url": server.url}))
    with pytest.raises(ValueError, match="big is a served model; give its server's address"):
        Storyteller.from_pretrained(tmp_path)


def test_format_3_opens(load, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "formats" / "storyteller_config_3", tmp_path, dirs_exist_ok=True)
    made_with = load(tmp_path).made_with()
    assert [made_with[name] for name in ("model", "language", "names")] == ["big", "German", {"female": "Ada"}]
