"""The Python snippets of each page run in order, in a folder of photos, with tiny models under the real ones' names.

A block that is no program, such as a formula, has the line `<!-- not run -->` before it.
"""

import re
import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import create_autospec

import huggingface_hub
import pytest
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from hf_visual_logits import Storyteller
from hf_visual_logits.decoding.presets import PRESETS
from hf_visual_logits.evaluation import evaluate
from hf_visual_logits.models import loading
from hf_visual_logits.models.defaults import DEFAULT_SCORER
from hf_visual_logits.scoring import captioner
from hf_visual_logits.scoring import scorer as scorers
from hf_visual_logits.studio.app import Studio
from tests import tiny
from tests.chat_server import tidy_answer
from tests.scoring import tiny_captioners
from tests.telling.scripted import WRITER

ROOT = Path(__file__).parents[1]
SNIPPET = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
HUB_ID = re.compile(r'"([\w-]+/[\w.-]+)"')
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if SNIPPET.search(page.read_text("utf-8"))
]


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder, tokenizer = tmp_path_factory.mktemp("stand-ins"), tiny.byte_tokenizer()
    tokenizer.chat_template = tiny.CHAT_TEMPLATE
    model = tiny.language_model(tokenizer, "gptj", n_positions=2048, n_layer=1)
    for token in range(1, len(tokenizer)):  # A PDF could not print random bytes.
        model.lm_head.bias.data[token] = 0 if re.fullmatch(r"[ a-z]+|[.\n]", tokenizer.decode(token)) else -100
    model.save_pretrained(folder / "chat")
    tokenizer.save_pretrained(folder / "chat")
    lora = LoraConfig(task_type="CAUSAL_LM", target_modules=["fc_in"])
    get_peft_model(AutoModelForCausalLM.from_pretrained(folder / "chat"), lora).save_pretrained(folder / "writer")
    WRITER.save(folder / "writer")
    (folder / "phrases.txt").write_text("[things]\na cherry\ngrass\n[places]\nat sea\nin a garden\n")
    return folder


@pytest.fixture
def readers_folder(tmp_path, monkeypatch, stand_ins):
    (tmp_path / "holiday").mkdir()
    names = ["pier", "boat", "sunset", *(f"holiday/{number}" for number in range(5))]
    for name, photo in zip(names, tiny.album(len(names)), strict=True):
        photo.save(tmp_path / f"{name}.jpg")
    monkeypatch.chdir(tmp_path)

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub, "HfApi", create_autospec(huggingface_hub.HfApi))
    monkeypatch.setattr(Studio, "wait", lambda studio: None)  # It would serve until Ctrl+C.
    monkeypatch.setattr(loading, "BUNDLED_WRITERS", dict.fromkeys(loading.BUNDLED_WRITERS, stand_ins / "writer"))
    heavy = ("meteor", "match", "perplexity")  # They need Java, or keep a model of their own for the whole process.
    monkeypatch.setattr(evaluate, "METRICS", [name for name in evaluate.METRICS if name not in heavy])
    for module in (scorers, captioner):  # Other tests must not find a tiny model under a real one's name.
        monkeypatch.setattr(module, "_loaded", {})
    for name, preset in PRESETS.items():
        words = (
            {"lexicon": tiny.WORDS, "vocabulary": stand_ins / "phrases.txt"} if preset.step.get("lexicon", True) else {}
        )
        monkeypatch.setitem(
            PRESETS,
            name,
            replace(preset, step=preset.step | words | {"max_sentence_words": 1, "min_sentence_words": 1}),
        )
    return tmp_path


def stand_in_for(name, stand_ins, clip_folder):
    """A folder with a Hub id's name is loaded in its place."""
    if re.search("clip|siglip", name, re.IGNORECASE):
        shutil.copytree(clip_folder, name)
    elif re.search("vlm|blip", name, re.IGNORECASE):
        tiny_captioners.save(tiny_captioners.blip, Path(name))
    else:
        shutil.copytree(stand_ins / "chat", name)


def what_the_page_assumes(page, request, stand_ins):
    """The files and variables that a page's text tells its reader to bring. Other pages need only the photos."""
    if page.name == "pages.md":
        Storyteller.from_pretrained(preset="fast").tell("holiday/").save("holiday/story.json")
    if page.name == "evaluation.md":
        request.getfixturevalue("albums_file")
        for name in ("ours", "theirs"):
            Path(f"{name}.jsonl").write_text("".join(f'{{"id": "{id}", "story": "We saw {name}."}}\n' for id in "abc"))
    if page.name == "training.md":
        model, tokenizer = (kind.from_pretrained(stand_ins / "chat") for kind in (AutoModelForCausalLM, AutoTokenizer))
        return {"model": model, "tokenizer": tokenizer, "stories": [{"text": text} for text in tiny.STORIES[:2]]}
    return {}


@pytest.mark.usefixtures("readers_folder")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_snippets_run_as_pasted(page, request, stand_ins, clip_folder, server, capsys):
    text = re.sub(r"http://localhost:\d+/v1", server.url, page.read_text("utf-8"))
    server.usual = lambda asked: tidy_answer(asked).replace("We loved part ", "Part")  # A sentence here has one word.
    snippets = list(SNIPPET.finditer(text))
    named = {name for snippet in snippets for name in HUB_ID.findall(snippet[1]) if not name.startswith("holiday/")}
    for name in {DEFAULT_SCORER, *named}:
        stand_in_for(name, stand_ins, clip_folder)
    variables = {"__name__": "__main__", **what_the_page_assumes(page, request, stand_ins)}

    for snippet in snippets:
        capsys.readouterr()
        lines_before = "\n" * text.count("\n", 0, snippet.start(1))  # A traceback then gives the page's line.
        exec(compile(lines_before + snippet[1], page, "exec"), variables)
        if (page.name == "README.md" and snippet is snippets[0]) or re.search("^print", snippet[1], re.MULTILINE):
            assert capsys.readouterr().out.strip(), f"this prints nothing:\n{snippet[1]}"
