import sys

import pytest

from hf_visual_logits.studio.shelf import Visitor
from tests.studio.tabs import Tab


def test_without_its_server_the_command_says_what_to_install(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    status, _, message = command("studio")
    assert status == 1 and "hf-visual-logits[studio]" in message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "nowhere: not a folder"),
        (["--photos", 301], "up to 300 photos"),
        (["--port", 70000], "ports end at"),
        (["--by-time"], "needs a FOLDER"),
    ],
)
def test_bad_arguments_are_refused_before_a_model_loads(command, tmp_path, arguments, cause):
    status, _, message = command("studio", *arguments, "--model", tmp_path)
    assert status == 1 and cause in message


def test_the_command_serves_a_folder_and_then_lists_its_story_from_the_folder_of_stories(
    command, photos, teller, stories, monkeypatch
):
    from hf_visual_logits.studio.app import Studio

    seen = []

    def visit(studio):
        tab = Tab(studio.shelf, Visitor(f"browser {len(seen)}", is_trusted=True))
        seen.append((len(tab.each("id")), len(tab.each("id", "spare")), tab.titles()))
        tab.begin("write", field="title", text="Our trip")

    monkeypatch.setattr("hf_visual_logits.cli.telling.load_storyteller", lambda _: teller)
    monkeypatch.setattr(Studio, "launch", lambda _, host, port, open_browser: f"http://{host}:{port}/")
    monkeypatch.setattr(Studio, "wait", visit)
    status, _, messages = command("studio", photos, "--photos", 2, "--port", 8123)
    assert status == 0 and "The studio is at http://127.0.0.1:8123/" in messages and str(stories) in messages
    for folder in (photos, stories):
        command("studio", folder)
    command("studio")
    assert seen == [(2, 2, []), (4, 0, ["Our trip"]), (0, 0, ["Our trip"] * 2), (0, 0, [])]
