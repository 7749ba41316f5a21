import pytest

from hf_visual_logits.cli import telling
from hf_visual_logits.formats.story import Story
from tests import tiny
from tests.photos.test_places import LISBON, photo
from tests.telling.scripted import WRITER, scripted


@pytest.fixture
def tell(command, tmp_path, monkeypatch):
    (tmp_path / "trip").mkdir()
    for day in (1, 2, 3):
        photo(tmp_path / f"trip/{day}.jpg", LISBON, taken=f"2024:06:0{day} 12:00:00")
    teller = scripted(tiny.byte_tokenizer(), " We rode.\n2. We climbed.\n3. We sailed.", profile=WRITER)
    monkeypatch.setattr(telling, "load_storyteller", lambda args: teller)

    def told(*options):
        status, _, message = command(
            "tell", tmp_path / "trip", "--title", "Trip", "--save", tmp_path / "a.json", *options
        )
        assert status == 0, message
        return teller.prompts[0], message

    return told


def test_a_folder_of_three_days_becomes_a_book_whose_shape_can_be_changed(command, tell, tmp_path):
    prompt, message = tell("--cover", 2, "--instruction", "with Nadia")
    assert "in Lisbon" in prompt and "does not use this name: Nadia." in message
    saved = tmp_path / "a.json"
    assert "38.7" not in prompt + saved.read_text("utf-8")
    status, outline, _ = command("shape", saved, "--join", 2, "--rename", "3=Home", "--no-places")
    assert status == 0 and [" ".join(line.split()) for line in outline.splitlines()] == [
        "cover 2 Trip 1–3 June 2024",
        "photos 1-2 1–2 June 2024",
        "photo 3 Home 3 June 2024",
    ]
    before = saved.read_bytes()
    assert "--join 1: the first chapter" in command("shape", saved, "--split", "2=Hill", "--join", 1)[2]
    assert "is for a PDF" in command("export", saved, "--output", tmp_path / "a.md", "--page", "A4")[2]
    assert command("export", saved, "--output", tmp_path / "a.md", "--places")[0] == 0
    assert "Lisbon, Portugal" in (tmp_path / "a.md").read_text("utf-8") and saved.read_bytes() == before


def test_what_is_hidden_from_the_start_is_kept_but_not_told_to_the_writer(tell, tmp_path):
    prompt, _ = tell("--no-dates", "--no-places")
    story = Story.load(tmp_path / "a.json")
    assert "Lisbon" not in prompt and "day" not in prompt
    assert (story.show_dates, story.show_places, story.places[0]) == (False, False, "Lisbon, Portugal")
