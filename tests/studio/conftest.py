import pytest
from PIL import ExifTags, Image

from hf_visual_logits import Storyteller
from hf_visual_logits.photos.library import read_library
from hf_visual_logits.studio.adding import batch_of
from hf_visual_logits.studio.desk import Workshop
from hf_visual_logits.studio.models import Models
from hf_visual_logits.studio.shelf import Shelf
from hf_visual_logits.studio.store import Store
from tests import tiny
from tests.studio.tabs import Tab, Worker


@pytest.fixture(scope="package")
def teller(model):
    tokenizer = tiny.byte_tokenizer()
    tokenizer.chat_template = tiny.CHAT_TEMPLATE
    settings = {"lexicon": tiny.WORDS, "max_sentence_words": 4, "min_sentence_words": 1}
    return Storyteller(model, tokenizer, scorer=tiny.ColourScorer(), **settings)


@pytest.fixture
def photos(tmp_path):
    """A folder with 1-cherry.png, 2-grass.png, 3-ocean.png and 10-lemon.png."""
    (folder := tmp_path / "trip").mkdir()
    for number, colour in zip((1, 2, 3, 10), tiny.COLOURS, strict=True):
        tiny.photo(colour).save(folder / f"{number}-{colour}.png")
    return folder


@pytest.fixture
def days(tmp_path):
    """A folder with two photos from each of 1 June in Lisbon, 2 June in Porto, and 3 June."""
    (folder := tmp_path / "holiday").mkdir()
    positions = {1: ((38, 43, 0), (9, 8, 0)), 2: ((41, 9, 0), (8, 37, 0))}
    for number, photo in enumerate(tiny.album(6)):
        day, exif = 1 + number // 2, Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"2024:06:0{day} 1{number}:00:00"
        if day in positions:
            exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "N", 2: positions[day][0], 3: "W", 4: positions[day][1]})
        photo.save(folder / f"{number + 1}.jpg", exif=exif)
    return folder


@pytest.fixture(autouse=True)
def stories(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_VISUAL_LOGITS_STUDIO", str(tmp_path / "stories"))
    return tmp_path / "stories"


@pytest.fixture
def start(teller, stories):
    """Starts a studio with no server, in place of the one before."""
    running = []

    def start(folder=None, picks=3):
        while running:
            running.pop().close()
        models, worker = Models(teller, picks), Worker()
        batch = folder and batch_of(read_library(folder), models.pick, None)
        running.append(Shelf(Store(stories), Workshop(models, worker, worker), folder, batch))
        return running[0]

    return start


@pytest.fixture
def tab(start):
    return Tab(start())


@pytest.fixture
def told(tab, photos):
    """A saved story of cherry and grass, opened together with its photos."""
    for name in ("1-cherry.png", "2-grass.png"):
        tab.send(name, (photos / name).read_bytes())
    tab.open({"story": "We ate.\n\nWe ran.", "photos": ["1-cherry.png", "2-grass.png"], "scenes": ["cherry", "grass"]})
    return tab
