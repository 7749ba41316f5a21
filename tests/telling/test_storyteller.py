import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import TextIteratorStreamer

from hf_visual_logits import Storyteller
from hf_visual_logits.formats.profile import CueTemplate, ModelProfile
from tests import tiny

SHORT = {"lexicon": tiny.WORDS, "max_sentence_words": 4, "min_sentence_words": 1}


@pytest.fixture
def teller(model, tokenizer, scorer):
    return Storyteller(model, tokenizer, scorer=scorer, **SHORT)


@pytest.mark.parametrize("count", [1, 2, 8, 9, 12, 50])
def test_each_photo_gets_its_sentence_however_many_there_are(model, tokenizer, scorer, count):
    photos = tiny.album(count)
    story = Storyteller(model, tokenizer, scorer=scorer, preset="fast", **SHORT).tell(photos)
    assert story.finished
    assert [sentence.image for sentence in story.sentences] == list(range(count))
    assert all(sentence.photo is photo for sentence, photo in zip(story.sentences, photos, strict=True))
    assert all(sentence.image in {step.photo for step in sentence.steps} for sentence in story.sentences)
    assert "".join(story.text.split()) == "".join("".join(sentence.text.split()) for sentence in story.sentences)


def test_a_story_cut_short_is_flagged(teller):
    assert not teller.tell(tiny.album(3), max_new_tokens=6).finished


@pytest.mark.parametrize("seed", [None, 3])
def test_a_batch_tells_the_same_stories_as_one_at_a_time(teller, seed):
    albums = [tiny.album(10), tiny.album(1), tiny.album(3)[::-1]]
    assert teller.tell_many(albums, seed=seed) == [teller.tell(album, seed=seed) for album in albums]


def test_a_seed_gives_another_telling_and_leaves_the_global_generator_alone(teller):
    state = torch.get_rng_state()
    assert len({teller.tell(tiny.album(2), seed=seed).text for seed in (None, 1, 2)}) == 3
    assert torch.equal(state, torch.get_rng_state())


def test_the_opening_begins_the_story_and_counts_towards_it(teller):
    story = teller.tell(tiny.album(3), opening="We set out. Then")
    assert story.text.startswith("We set out. Then")
    assert len(story.sentences) == 3


def test_the_text_is_streamed_as_it_grows(teller):
    drafts = []
    story = teller.tell(tiny.album(10), on_text=drafts.append)
    assert drafts[-1] == story.text
    assert len(set(drafts)) > 20


def test_a_model_that_cannot_follow_instructions_says_so(teller):
    with pytest.raises(ValueError, match="cannot follow an instruction"):
        teller.tell(tiny.album(1), instruction="As a pirate.")


def test_an_instruction_reaches_a_chat_model(scorer):
    tokenizer = tiny.byte_tokenizer()
    tokenizer.chat_template = tiny.CHAT_TEMPLATE
    model, seen = tiny.language_model(tokenizer), []
    model.register_forward_pre_hook(lambda _, args, kwargs: seen.append(kwargs["input_ids"][0]), with_kwargs=True)
    Storyteller(model, tokenizer, scorer=scorer, **SHORT).tell(tiny.album(1), instruction="As a pirate.")
    assert "As a pirate." in tokenizer.decode(seen[0])


def test_a_model_trained_on_vist_form_gives_prose_with_names(tokenizer, scorer):
    model = tiny.language_model(tokenizer)
    model.storyteller_profile = ModelProfile(CueTemplate(), vist_form=True)
    script = tokenizer(" , [male] and i did n't stop . [male] had fun .").input_ids
    calls = iter(script)

    def dictate(input_ids, scores):
        return torch.full_like(scores, -torch.inf).index_fill(1, torch.tensor(next(calls, 0)), 0)

    teller = Storyteller(model, tokenizer, scorer=scorer, names={"male": ["Sam", "Bo"]}, lexicon=tiny.WORDS)
    story = teller.tell(tiny.album(2), opening="In New York", logits_processor=[dictate])
    assert story.text == "In New York, Sam and I didn't stop. Bo had fun."


def test_an_adapter_folder_loads_with_its_bases_tokenizer(model_folder, scorer, tmp_path):
    base = Storyteller.from_pretrained(model_folder, scorer=scorer, dtype="float32", **SHORT)
    plain = base.tell(tiny.album(2))
    lora = LoraConfig(task_type="CAUSAL_LM", target_modules=["c_fc"], init_lora_weights=False, lora_alpha=64)
    get_peft_model(base.model, lora).save_pretrained(tmp_path)
    adapted = Storyteller.from_pretrained(tmp_path, scorer=scorer, dtype="float32", **SHORT).tell(tiny.album(2))
    assert adapted == base.tell(tiny.album(2)) != plain


def test_gpt2s_faster_layout_keeps_its_weights_also_when_saved(model_folder, scorer, tmp_path):
    model = Storyteller.from_pretrained(model_folder, scorer=scorer, device="cpu", dtype="bfloat16").model
    assert model.transformer.h[0].mlp.c_fc.weight.T.is_contiguous()
    model.save_pretrained(tmp_path)
    original, saved = (type(model).from_pretrained(folder, dtype="bfloat16") for folder in (model_folder, tmp_path))
    torch.testing.assert_close(saved.state_dict(), original.state_dict(), atol=0, rtol=0)


def test_model_and_tokenizer_are_not_reconfigured(teller, model, tokenizer):
    before = model.generation_config.to_dict(), model.config.to_dict(), tokenizer.padding_side, tokenizer.pad_token
    teller.tell_many([tiny.album(1), tiny.album(2)], seed=1)
    assert before == (
        model.generation_config.to_dict(),
        model.config.to_dict(),
        tokenizer.padding_side,
        tokenizer.pad_token,
    )


@pytest.mark.parametrize("count", [3, 10])
def test_a_beam_search_is_streamed_and_never_takes_a_word_back(teller, tokenizer, count):
    streamer, drafts = TextIteratorStreamer(tokenizer, skip_prompt=True, skip_special_tokens=True), []
    story = teller.tell(tiny.album(count), num_beams=3, streamer=streamer, on_text=drafts.append)
    assert story == teller.tell(tiny.album(count), num_beams=3)
    assert "".join("".join(streamer).split()) == "".join(story.text.split())
    assert drafts[-1] == story.text


def test_a_writer_is_searched_with_beams_unless_the_user_chooses_how(tokenizer, scorer):
    model, rows = tiny.language_model(tokenizer), []
    model.storyteller_profile = ModelProfile(scenes=True)
    teller = Storyteller(model, tokenizer, scorer=scorer, **SHORT)

    def count_rows(input_ids, scores):
        rows.append(len(input_ids))
        return scores

    for options in ({}, {"writer_beams": 2}, {"seed": 1}, {"num_beams": 1}):
        teller.tell(tiny.album(1), title="Given", max_new_tokens=1, logits_processor=[count_rows], **options)
    assert rows == [4, 2, 1, 1]
