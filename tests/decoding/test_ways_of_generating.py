import copy
import gc
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from transformers import AutoModelForCausalLM, TextIteratorStreamer, pipeline

from tests import tiny
from tests.generating import generate, sentences_in


@pytest.mark.parametrize("preset", ["default", "fast", "paper", "magic"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"do_sample": True, "temperature": 0.7, "top_k": 20, "top_p": 0.9},
        {"do_sample": True, "num_return_sequences": 3},
        {"num_beams": 3, "num_return_sequences": 2},
    ],
    ids=["greedy", "sampling", "several", "beams"],
)
def test_it_writes_one_sentence_per_photo_and_stops(plan, model, tokenizer, preset, options):
    torch.manual_seed(0)
    rows = generate(model, tokenizer, plan(tiny.album(3), preset=preset, num_candidates=8), **options)
    assert [sentences_in(tokenizer, row) for row in rows] == [3] * options.get("num_return_sequences", 1)


@pytest.mark.parametrize("preset", ["default", "fast", "paper"])
def test_a_row_does_not_depend_on_its_neighbours(plan, model, tokenizer, preset):
    albums, prompts = [tiny.album(1), tiny.album(4), tiny.album(4)[:0:-1]], ["Then my friend found a", "We", "It was"]
    together = generate(model, tokenizer, plan(albums, preset=preset), prompts)
    alone = [generate(model, tokenizer, plan(a, preset=preset), [p])[0] for a, p in zip(albums, prompts, strict=True)]
    assert together == alone
    assert [sentences_in(tokenizer, row) for row in together] == [1, 4, 3]


def test_each_prompt_keeps_its_album_under_beams(plan, model, tokenizer):
    planner = plan([tiny.album(1), tiny.album(2)])
    rows = generate(model, tokenizer, planner, ["We", "It was"], num_beams=2, num_return_sequences=2)
    assert [sentences_in(tokenizer, row) for row in rows] == [1, 1, 2, 2]


def test_none_leaves_its_prompt_unsteered(plan, model, tokenizer):
    _, unsteered = generate(model, tokenizer, plan([tiny.album(2), None]), ["We saw", "We saw"], max_new_tokens=20)
    assert [unsteered] == generate(model, tokenizer, lambda input_ids, scores: scores, max_new_tokens=20)


@pytest.mark.parametrize("preset", ["default", "fast"])
@pytest.mark.parametrize("way", ["static cache", "no cache", "assistant", "prompt lookup"])
def test_it_equals_greedy_search(plan, model, tokenizer, preset, way):
    options = {
        "static cache": {"cache_implementation": "static"},
        "no cache": {"use_cache": False},
        "assistant": {"assistant_model": tiny.language_model(tokenizer, seed=1)},
        "prompt lookup": {"prompt_lookup_num_tokens": 3},
    }[way]
    prompt = [tiny.STORIES[0] * 2]
    greedy = generate(model, tokenizer, plan(tiny.album(3), preset=preset), prompt)
    assert generate(model, tokenizer, plan(tiny.album(3), preset=preset), prompt, **options) == greedy


def test_a_streamer_gets_the_story(plan, model, tokenizer):
    streamer = TextIteratorStreamer(tokenizer, skip_prompt=True)
    (row,) = generate(model, tokenizer, plan(tiny.album(2)), streamer=streamer)
    assert "".join(streamer) == tokenizer.decode(row)


def test_a_pipeline_reuses_one_planner_for_its_prompts(plan, model, tokenizer):
    pipe = pipeline("text-generation", model=copy.deepcopy(model), tokenizer=copy.deepcopy(tokenizer))
    options = {"logits_processor": [plan(tiny.album(2))], "max_new_tokens": 99, "do_sample": False}
    outputs = pipe(["We saw", "It was near"], return_tensors=True, **options)
    for prompt, (output,) in zip(["We saw", "It was near"], outputs, strict=True):
        (alone,) = generate(model, tokenizer, plan(tiny.album(2)), [prompt])
        assert output["generated_token_ids"] == tokenizer(prompt).input_ids + alone


def test_a_second_turn_of_a_chat_is_a_new_story(plan, model):
    tokenizer = tiny.byte_tokenizer()
    tokenizer.chat_template = tiny.CHAT_TEMPLATE
    planner = plan(tiny.album(2), tokenizer=tokenizer)
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Tell the story of our day."}]
    (first,) = generate(model, tokenizer, planner, [planner.prompt(chat)])
    chat += [
        {"role": "assistant", "content": tokenizer.decode(first[:-1])},
        {"role": "user", "content": "Write another story."},
    ]
    (second,) = generate(model, tokenizer, planner, [planner.prompt(chat)])
    assert sentences_in(tokenizer, first) == sentences_in(tokenizer, second) == 2


def test_a_planner_is_reused_after_an_exception(plan, model, tokenizer):
    def fail(input_ids, scores):
        if input_ids.shape[1] > 6:
            raise RuntimeError("out of memory")
        return scores

    planner = plan(tiny.album(2))
    with pytest.raises(RuntimeError):
        generate(model, tokenizer, planner, before=[fail])
    for prompt in ("We saw", "It was", "We saw"):
        assert generate(model, tokenizer, planner, [prompt]) == generate(
            model, tokenizer, plan(tiny.album(2)), [prompt]
        )


def test_reset_begins_a_story_whose_prompt_is_the_last_plus_one_token(plan, model, tokenizer):
    planner = plan(tiny.album(2))
    generate(model, tokenizer, planner, ["We saw"])
    planner.reset()
    assert generate(model, tokenizer, planner, ["We saw."]) == generate(
        model, tokenizer, plan(tiny.album(2)), ["We saw."]
    )


def test_eight_threads_share_model_tokenizer_and_scorer(plan, model):
    tokenizer = tiny.byte_tokenizer()

    def tell(index):
        return generate(model, tokenizer, plan(tiny.album(1 + index % 3), tokenizer=tokenizer), [tiny.STORIES[index]])

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(tell, range(8))) == list(map(tell, range(8)))


@pytest.mark.slow
def test_a_thousand_requests_leave_nothing_behind(plan, model, tokenizer, scorer):
    reused = plan(tiny.album(2), record=True)

    def objects_after(requests):
        for number in requests:
            planner = reused if number % 2 else plan(tiny.album(2))
            planner(torch.tensor([[5 + number % 100, 5 + number // 100]]), torch.zeros(1, len(tokenizer)))
        scorer.texts.clear()
        gc.collect()
        return len(gc.get_objects())

    before = objects_after(range(600))
    assert objects_after(range(600, 1600)) - before < 100


def test_other_processors_bans_hold_and_forcing_waits(plan, model, tokenizer):
    (free,) = generate(model, tokenizer, plan(tiny.album(1)))
    (row,) = generate(model, tokenizer, plan(tiny.album(1)), bad_words_ids=[free[:1]], min_new_tokens=40)
    assert free[0] not in row
    assert len(free) < len(row) == 41


def test_a_prompt_at_the_edge_of_the_context(plan, tokenizer):
    prompt = tiny.STORIES[0]
    model = tiny.language_model(tokenizer, n_positions=len(tokenizer(prompt).input_ids) + 2)
    assert len(generate(model, tokenizer, plan(tiny.album(3), model=model), [prompt], max_new_tokens=3)[0]) == 3


def test_any_of_several_end_tokens_ends_the_story_and_none_comes_early(plan, model, tokenizer):
    (free,) = generate(model, tokenizer, plan(tiny.album(2)))
    ends = [0, free[0]]
    (row,) = generate(model, tokenizer, plan(tiny.album(2), eos_token_id=ends), eos_token_id=ends)
    assert row[-1] in ends
    assert sentences_in(tokenizer, [*row[:-1], 0]) == 2


def test_a_model_without_an_end_token_needs_free_length_mode(plan):
    tokenizer = tiny.byte_tokenizer()
    tokenizer.eos_token = None
    model = tiny.language_model(tokenizer, eos_token_id=None)
    with pytest.raises(ValueError, match="no end-of-text token"):
        plan(tiny.album(1), model=model, tokenizer=tokenizer)
    planner = plan(tiny.album(1), model=model, tokenizer=tokenizer, sentences_per_image=None)
    assert model.generate(torch.tensor([[9]]), logits_processor=[planner], max_new_tokens=30).shape == (1, 31)


def test_a_sentencepiece_tokenizer(plan):
    tokenizer = tiny.sentencepiece_tokenizer()
    model = tiny.language_model(tokenizer, "llama")
    (row,) = generate(model, tokenizer, plan(tiny.album(2), model=model, tokenizer=tokenizer, bonus=5))
    assert sentences_in(tokenizer, row) == 2
    assert "cherry" in tokenizer.decode(row)


def test_logits_wider_than_the_vocabulary(plan, tokenizer):
    model = tiny.language_model(tokenizer, vocab_size=3 * len(tokenizer))
    (row,) = generate(model, tokenizer, plan(tiny.album(2), model=model))
    assert max(row) < len(tokenizer)
    assert sentences_in(tokenizer, row) == 2


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_gives_no_nan_and_nothing_is_float64(plan, tokenizer, dtype):
    class NoDoubles(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            assert getattr(result, "dtype", None) is not torch.float64, function
            return result

    model = tiny.language_model(tokenizer, "llama").to(dtype)

    def checked(input_ids, scores):
        with NoDoubles():
            steered = planner(input_ids, scores.to(dtype))
        assert steered.dtype == dtype and not steered.isnan().any()
        return steered

    planner = plan(tiny.album(2), model=model)
    assert sentences_in(tokenizer, generate(model, tokenizer, checked)[0]) == 2


def test_a_model_offloaded_to_disk(plan, tokenizer, tmp_path):
    whole = tiny.language_model(tokenizer, "llama")
    whole.save_pretrained(tmp_path)
    model = AutoModelForCausalLM.from_pretrained(
        tmp_path, device_map="auto", max_memory={"cpu": "100KB"}, offload_folder=tmp_path / "offload"
    )
    assert "disk" in model.hf_device_map.values()
    expected = generate(whole, tokenizer, plan(tiny.album(2), model=whole))
    assert generate(model, tokenizer, plan(tiny.album(2), model=model)) == expected


def test_a_compiled_model(plan, model, tokenizer):
    compiled = torch.compile(copy.deepcopy(model), backend="eager")
    expected = generate(model, tokenizer, plan(tiny.album(2)))
    assert generate(compiled, tokenizer, plan(tiny.album(2), model=compiled)) == expected
