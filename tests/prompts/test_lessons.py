import json
from random import Random

import pytest

from hf_visual_logits.formats.profile import ModelProfile
from hf_visual_logits.formats.scene_corpus import SceneCaption, SceneStory, read_scene_corpus
from hf_visual_logits.models.hub import find_profile
from hf_visual_logits.prompts.scene_writer import Lesson, varied_lessons
from hf_visual_logits.training.collator import IGNORED
from hf_visual_logits.training.data_sets import scene_sets
from tests.training.runs import contrastive

ROW = {"scenes": ["a cake", "", "a dog"], "sentences": ["At last we ate.", "It was fun.", "A dog came."]}
PHOTOS = "Photos:\n1. a cake\n2.\n3. a dog\n"
REST = "\n2. It was fun.\n3. A dog came."


@pytest.mark.parametrize(
    ("row", "prompt", "answer"),
    [
        (ROW | {"occasion": "a party"}, f"Occasion: a party\n{PHOTOS}Story:", f"\n1. At last we ate.{REST}"),
        (ROW | {"opening": "At last"}, f"{PHOTOS}Story:\n1. At last", f" we ate.{REST}"),
        (
            {"scenes": ROW["scenes"], "story": " ".join(ROW["sentences"])},
            f"{PHOTOS}Story:",
            f"\n1. At last we ate.{REST}",
        ),
        (ROW | {"continues": True}, f"{PHOTOS}Story:\n1. At last we ate.", REST),
        ({"scene": "a dog", "caption": "A dog.", "scenes": None}, "Photo: a dog\nCaption:", " A dog."),
    ],
)
def test_only_the_answer_and_the_end_token_are_learned(tmp_path, tokenizer, row, prompt, answer):
    batch = contrastive(tmp_path).data_collator([row])
    assert tokenizer.decode(batch["input_ids"][0]) == f"<|end|>{prompt}{answer}<|end|>"
    assert tokenizer.decode(batch["labels"][batch["labels"] != IGNORED]) == f"{answer}<|end|>"


def test_the_trainer_takes_rows_of_scenes_and_records_it(tmp_path):
    trainer = contrastive(tmp_path, rows=[ROW, ROW], cues=True)
    assert trainer.train().training_loss > 0 and trainer.data_collator.noise is None
    trainer.save_model()
    assert find_profile(str(tmp_path)) == ModelProfile(scenes=True)


def test_a_prompt_that_leaves_no_room_is_refused(tmp_path):
    with pytest.raises(ValueError, match="leaves no room within 8"):
        contrastive(tmp_path, max_length=8).data_collator([ROW])


def test_some_albums_teach_a_retelling_or_a_title(tokenizer):
    story, random = SceneStory(tuple(ROW["scenes"]), tuple(ROW["sentences"]), title="Our Day"), Random(0)
    lessons = [lesson for _ in range(2000) for lesson in varied_lessons(story, random)]
    first = Lesson(f"{PHOTOS}Sentence 2: It was fun.\nStory:", "\n1. At last we ate.", ends=False)
    second = Lesson(f"{PHOTOS}Sentence 3: A dog came.\nStory:\n1. At last we ate.\n2.", " It was fun.", ends=False)
    title = Lesson("Story: At last we ate. It was fun. A dog came.\nTitle:", " Our Day")
    assert len(set(lessons)) == 4
    assert [lessons.count(one) / 2000 for one in (first, second, title)] == pytest.approx([0.04, 0.04, 0.08], abs=0.02)
    ids, given = second.encode(tokenizer)
    assert tokenizer.decode(ids[given:]) == " It was fun."


def test_batches_are_of_one_length_and_mixed_and_no_album_is_in_both_sets(tokenizer):
    albums = [SceneStory(("x",) * (1 + n % 4), (f"Day {n:03}.",) * (1 + n % 4), title="Days") for n in range(200)]
    captions = [SceneCaption("y", f"Photo {n:03}.") for n in range(41)]
    training, validation = scene_sets([*albums, *captions], tokenizer, validation_size=12, batch_size=4, seed=0)
    held_out = [row["answer"].split("\n")[1].removeprefix("1. ") for row in validation]
    rows = list(training)
    assert len(held_out) == 12 and not any(day in str(rows) for day in held_out)

    lengths = [len(Lesson(**row).encode(tokenizer)[0]) for row in rows]
    longest = [max(lengths[at : at + 4]) for at in range(0, len(lengths) - 3, 4)]
    assert 4 * sum(longest) < 1.03 * sum(lengths)
    first_fifth = longest[: len(longest) // 5]
    assert first_fifth != sorted(first_fifth, reverse=True) and len(set(first_fifth)) > 3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"scenes": ["a cake"]}, "1 scenes, but 3 sentences"),
        ({"rejected": ["Hi."]}, '3 scenes, but 1 sentences in "rejected"'),
        ({"sentences": None, "story": "We ate. It was fun."}, '3 scenes, but 2 sentences in "story"'),
        ({"scenes": "a cake"}, '"scenes" must be a list of texts'),
        ({"sentences": ["Hi.", " ", "Bye."]}, "empty sentence"),
        ({"sentences": None}, 'expected "scenes" and "sentences"'),
        ({"opening": "Once"}, "does not begin with the opening"),
        ({"continues": "no"}, "true or false"),
        ({"title": 3}, '"title" must be text'),
    ],
)
def test_a_bad_row_is_named_with_its_line(tmp_path, change, cause):
    (tmp_path / "a.jsonl").write_text(f"{json.dumps(ROW)}\n\n{json.dumps(ROW | change)}\n")
    with pytest.raises(ValueError, match=f"a.jsonl, line 3: .*{cause}"):
        read_scene_corpus(tmp_path / "a.jsonl")
