import sys

import pytest


def test_without_gradio_the_command_says_what_to_install(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "gradio", None)
    status, _, message = command("studio")
    assert status == 1 and "hf-visual-logits[studio]" in message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "nowhere: not a folder"),
        (["--photos", 41], "up to 40 photos"),
        (["--port", 70000], "ports end at"),
        (["--by-time"], "needs a FOLDER"),
    ],
)
def test_bad_arguments_are_refused_before_a_model_loads(command, tmp_path, arguments, cause):
    status, _, message = command("studio", *arguments, "--model", tmp_path)
    assert status == 1 and cause in message


@pytest.mark.slow
def test_the_command_serves_a_folder_on_the_loopback_address(command, photos, teller, monkeypatch):
    from hf_visual_logits.studio.app import Studio

    seen = {}
    monkeypatch.setattr("hf_visual_logits.cli.telling.load_storyteller", lambda _: teller)
    monkeypatch.setattr(Studio, "launch", lambda _, host, port, open_browser: f"http://{host}:{port}/")
    monkeypatch.setattr(Studio, "wait", lambda studio: seen.update(studio.tabs.call({"action": "open"})["board"]))
    status, _, messages = command("studio", photos, "--photos", 2, "--port", 8123)
    assert status == 0 and "The studio is at http://127.0.0.1:8123/" in messages
    assert (len(seen["cards"]), len(seen["spare"])) == (2, 2)
