"""What checkpoints bring along: generation configs, chat templates, reasoning, and Mistral's own tokenizer."""

import json
from base64 import b64encode
from importlib.resources import files

import pytest
from transformers import GenerationConfig

from hf_visual_logits import Storyteller, VisualPlanner
from hf_visual_logits.prompts.kinds import check_usable
from tests import tiny
from tests.telling.scripted import Streamer, colour_names, scripted

SHORT = {"preset": "fast", "lexicon": tiny.WORDS, "max_sentence_words": 2, "min_sentence_words": 1}


@pytest.mark.parametrize(
    "leak",
    [
        {"num_beams": 3, "num_return_sequences": 2, "length_penalty": 2.0},
        {"penalty_alpha": 0.6, "top_k": 4},
        {"stop_strings": ["e"], "max_length": 5, "max_new_tokens": 2},
        {"repetition_penalty": 50.0, "no_repeat_ngram_size": 1, "min_new_tokens": 60},
        {"do_sample": True, "temperature": 5.0, "top_p": 0.9, "min_p": 0.1},
        {"suppress_tokens": list(range(3, 300)), "return_dict_in_generate": True, "chat_format": "chatml"},
    ],
    ids=lambda leak: next(iter(leak)),
)
def test_a_checkpoints_generation_config_changes_no_story(leak, model, tokenizer, scorer):
    configured = tiny.language_model(tokenizer)
    configured.generation_config = GenerationConfig(eos_token_id=0, **leak)
    plain, story = (Storyteller(m, tokenizer, scorer=scorer, **SHORT).tell(tiny.album(2)) for m in (model, configured))
    assert story == plain and story.finished and story.made_with["generate"] == {}


def chat_tokenizer(generation_prompt="", special=()):
    tokenizer = tiny.byte_tokenizer()
    tokenizer.add_tokens(list(special), special_tokens=True)
    tokenizer.chat_template = tiny.CHAT_TEMPLATE + generation_prompt
    return tokenizer


@pytest.mark.parametrize(
    ("template", "switched_off"),
    [
        ("{% if enable_thinking is false %}<think></think>{% endif %}", "<think></think>"),
        ("<think>{{ '\\n' }}", "<think>\n</think>\n\n"),
        ("[THINK]", "[THINK][/THINK]\n\n"),
        ("{# <|channel|>final<|message|> #}", "<|channel|>final<|message|>"),
    ],
    ids=["a switch", "opened by the template", "Mistral's marks", "channels"],
)
def test_thinking_is_switched_off_before_an_opening_and_in_every_window(template, switched_off):
    teller = scripted(chat_tokenizer(template), " we ate." + " We ate." * 4, " We ran." * 4, cues=False)
    assert teller.tell(tiny.album(9), opening="Then").text == "Then we ate." + " We ate." * 4 + " We ran." * 4
    answers = [prompt.rpartition("assistant\n")[2] for prompt in teller.prompts]
    assert answers == [f"{switched_off}Then", f"{switched_off}We ate."]


@pytest.mark.parametrize("special", [(), ("<think>", "</think>")], ids=["spelled out", "special tokens"])
def test_thinking_that_cannot_be_switched_off_is_neither_counted_nor_shown(special):
    tokenizer, thought = chat_tokenizer(special=special), "<think>Hm. So. Yes.</think>"
    streamer, drafts = Streamer(tokenizer), []
    teller = scripted(tokenizer, thought + " we ate." + " We ate." * 4, thought + " We ran." * 4, cues=False)
    story = teller.tell(tiny.album(9), opening="Then", streamer=streamer, on_text=drafts.append)
    assert story.text == "Then we ate." + " We ate." * 4 + " We ran." * 4
    assert f"Then {streamer.text}" == f"{story.text}<|end|>"
    assert all(story.text.startswith(draft) for draft in drafts)
    assert drafts == sorted(drafts, key=len) and drafts[-1] == story.text
    assert {" ".join(story.text.split()[:words]) for words in range(2, 20)} <= set(drafts)  # It grew word by word.
    assert "".join(step.text for step in story.sentences[0].steps) == " we ate."


@pytest.mark.parametrize("instruct", [False, True])
def test_qwens_base_models_are_not_taken_for_chat_models(instruct, tmp_path):
    tokenizer = chat_tokenizer(special=["<|im_end|>"])
    tokenizer.chat_template = tiny.CHAT_TEMPLATE.replace("<|end|>", "<|im_end|>")
    model = tiny.language_model(tokenizer, eos_token_id=len(tokenizer) - 1 if instruct else 0)
    teller = scripted(tokenizer, " We ate.", model=model)
    assert teller.tell(tiny.album(1)).text == "We ate."
    assert ("<|turn|>" in teller.prompts[0]) == instruct

    tokenizer.save_pretrained(tmp_path)
    model.generation_config.save_pretrained(tmp_path)  # There are no weights to load.
    if instruct:
        check_usable(tmp_path, {"male": "Leo"}, None)
    else:
        with pytest.raises(ValueError, match="names need a model that follows instructions"):
            Storyteller.from_pretrained(tmp_path, names={"male": "Leo"})


def test_a_task_of_the_users_own_gets_the_scenes_and_nothing_else(scorer):
    tokenizer = chat_tokenizer()
    seeing = {"scorer": scorer, "captioner": colour_names, **SHORT}
    planner = VisualPlanner(tiny.album(2), tiny.language_model(tokenizer), tokenizer, **seeing)
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Write a poem."}]
    assert planner.prompt(messages) == (
        "<|turn|>system\nBe brief.<|end|><|turn|>user\nWrite a poem.\n\n"
        "My photos show:\n1. Some cherry.\n2. Some grass.<|end|><|turn|>assistant\n"
    )
    assert messages[1]["content"] == "Write a poem."
    assert "Tell their story in 2 short sentences" in planner.prompt(messages[:1])


@pytest.fixture(scope="module", params=["tekken", "SentencePiece"])
def mistrals(request, tmp_path_factory):
    """Mistral's own tokenizer class, in each of its two kinds."""
    pytest.importorskip("mistral_common", reason="it comes with the dev extra")
    from transformers import MistralCommonBackend

    if request.param == "SentencePiece":
        return MistralCommonBackend(files("mistral_common") / "data" / "mistral_instruct_tokenizer_240323.model.v3")
    pieces = [*(bytes([byte]) for byte in range(256)), b"We", b" We", b" ate", b" ran"]
    vocabulary = [
        {"rank": rank, "token_bytes": b64encode(piece).decode(), "token_str": None} for rank, piece in enumerate(pieces)
    ]
    sizes = {"num_vocab_tokens": len(pieces), "default_vocab_size": len(pieces) + 20, "default_num_special_tokens": 20}
    config = {"pattern": r" ?\w+|\s|[^\w\s]", "version": "v3", **sizes}
    (path := tmp_path_factory.mktemp("tekken") / "tekken.json").write_text(
        json.dumps({"config": config, "vocab": vocabulary})
    )
    return MistralCommonBackend(path)


@pytest.fixture(scope="module")
def mistral(mistrals):
    return tiny.language_model(mistrals, "mistral", bos_token_id=1, eos_token_id=2)


def test_mistrals_tokenizer_reads_the_prompt_as_it_reads_a_chat(mistral, mistrals, scorer):
    seeing = {"scorer": scorer, "captioner": colour_names, **SHORT, "preset": "default"}
    planner = VisualPlanner(tiny.album(1), mistral, mistrals, **seeing)
    inputs = mistrals(planner.prompt([{"role": "user", "content": "Tell a story."}]), return_tensors="pt")
    chat = [{"role": "user", "content": "Tell a story.\n\nMy photos show:\n1. Some cherry."}]
    assert inputs.input_ids.tolist() == [mistrals.apply_chat_template(chat, return_dict=False)]
    output = mistral.generate(**inputs, logits_processor=[planner], max_new_tokens=80)[0, inputs.input_ids.shape[1] :]
    assert output[-1] == 2 and mistrals.decode(output, skip_special_tokens=True).strip()


def test_mistrals_tokenizer_tells_batches_with_openings_and_names(mistrals):
    model = tiny.language_model(mistrals, "mistral", bos_token_id=1, eos_token_id=2)
    space = " " if mistrals.tokenize("a") == ["a"] else ""  # SentencePiece adds one by itself.
    answers = f"{space}ate in Köln. We ran. No.", "We ran. No."
    teller = scripted(mistrals, *answers, model=model, names={"male": "Leo"}, cues=False)
    stories = teller.tell_many([tiny.album(2), tiny.album(1)], opening=["We", None])
    assert [story.text for story in stories] == ["We ate in Köln. We ran.", "We ran."]
    assert all("[INST]" in prompt and "Leo" in prompt for prompt in teller.prompts)


def test_mistrals_base_models_are_not_taken_for_chat_models(mistral, mistrals, scorer, monkeypatch):
    monkeypatch.setattr(mistrals, "name_or_path", "mistralai/Mistral-Nemo-Base-2407")
    monkeypatch.setattr(mistral, "storyteller_profile", None, raising=False)
    assert VisualPlanner(tiny.album(1), mistral, mistrals, scorer=scorer, **SHORT).prompt().endswith("\nStory:")
