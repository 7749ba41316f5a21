import pytest
import torch
from transformers import AutoImageProcessor, AutoProcessor, AutoTokenizer

from hf_visual_logits.scoring.captioner import as_captioner, photo_captions
from tests import tiny
from tests.scoring import tiny_captioners

PHOTOS = tiny.album(2)


@pytest.fixture(scope="module")
def chat_folder(tmp_path_factory):
    return tiny_captioners.save(tiny_captioners.smolvlm, tmp_path_factory.mktemp("smolvlm"))


def check_against_generate(folder, inputs_for):
    """Each photo alone, through transformers' own calls. Random models seldom end a sentence, so starts are held."""
    captioner = as_captioner(folder, dtype="float32")
    texts = captioner(PHOTOS)
    for photo, text in zip(PHOTOS, texts, strict=True):
        inputs = inputs_for(photo)
        ids = captioner.model.generate(**inputs, do_sample=False, max_new_tokens=6)[0]
        new = ids[inputs.input_ids.shape[1] :] if "input_ids" in inputs else ids
        start = AutoTokenizer.from_pretrained(folder).decode(new, skip_special_tokens=True).strip().rstrip("\ufffd")
        assert start and text.startswith(start)
    assert captioner.name == folder


def test_a_chat_captioner_is_asked_for_a_sentence_about_the_whole_photo(chat_folder):
    processor = AutoProcessor.from_pretrained(chat_folder)
    prompt = "<|turn|><image>Describe this photo in one short sentence.<|turn|>"
    check_against_generate(
        chat_folder, lambda photo: processor(images=[photo], text=prompt, do_image_splitting=False, return_tensors="pt")
    )


@pytest.mark.parametrize("family", ["blip", "git", "vision_encoder_decoder"])
def test_a_plain_captioner_is_given_only_the_photo(family, tmp_path):
    folder = tiny_captioners.save(getattr(tiny_captioners, family), tmp_path)
    images = AutoImageProcessor.from_pretrained(folder)
    check_against_generate(folder, lambda photo: images(photo, return_tensors="pt"))


def test_paligemma_is_told_its_task(tmp_path):
    folder = tiny_captioners.save(tiny_captioners.paligemma, tmp_path)
    processor = AutoProcessor.from_pretrained(folder)
    check_against_generate(folder, lambda photo: processor(images=photo, text="<image>caption en", return_tensors="pt"))


def test_a_captioner_stops_after_its_first_sentence(chat_folder):
    captioner = as_captioner(chat_folder, dtype="float32")
    script = AutoTokenizer.from_pretrained(chat_folder).encode("It cost 3.5 today. We saw the grass today. It was near")
    unsaid = iter(script)

    def dictate(module, inputs, logits):
        return torch.zeros_like(logits).index_fill(-1, torch.tensor(next(unsaid)), 1)

    with captioner.model.lm_head.register_forward_hook(dictate):
        assert captioner(PHOTOS[:1]) == ["It cost 3.5 today. We"]


def test_a_captioner_is_loaded_once_and_a_function_is_kept(chat_folder):
    assert as_captioner(chat_folder, dtype="float32") is as_captioner(chat_folder, dtype="float32", token=False)
    assert as_captioner(len) is len


def test_what_is_no_captioner_is_refused(model_folder):
    with pytest.raises(OSError, match=r"cannot load the captioner .* gpt2 model, not an image-to-text one"):
        as_captioner(model_folder)
    with pytest.raises(TypeError, match="function from images to texts"):
        as_captioner(3)


@pytest.mark.parametrize(
    ("text", "caption"),
    [
        (" The image shows a dog on a beach. It is sunny.", "A dog on a beach."),
        ("In this picture we can see two boats", "Two boats."),
        ("In the photo, a girl\nwaves!", "A girl waves!"),
        ("This is a photo of Dr. Lee in Paris.", "Dr. Lee in Paris."),
        ("a man , a dog and a kite .", "A man, a dog and a kite."),
        ("Here is a description:\nA red car.", "A red car."),
        ('A sign that says "Stop."', 'A sign that says "Stop."'),
        ("the picture frame is empty,", "The picture frame is empty."),
        ("海。", "海。"),
        (" . ", ""),
    ],
)
def test_a_caption_is_one_clean_sentence(text, caption):
    assert photo_captions(lambda images: [text], PHOTOS[:1]) == [caption]


def test_a_captioner_sees_a_few_photos_at_a_time_in_their_order():
    names, sizes = {rgb: name for name, rgb in tiny.COLOURS.items()}, []

    def by_colour(images):
        sizes.append(len(images))
        return [names[image.getpixel((0, 0))] for image in images]

    assert photo_captions(by_colour, tiny.album(20)) == ["Cherry.", "Grass.", "Ocean.", "Lemon."] * 5
    assert sizes == [8, 8, 4]


@pytest.mark.parametrize(
    ("answer", "message"),
    [(["a dog"], r"given 2 photo\(s\) and returned 1"), ("ab", "list of texts"), (None, "list"), ([{}, {}], "list")],
)
def test_a_captioner_must_give_one_text_for_each_photo(answer, message):
    with pytest.raises(ValueError, match=message):
        photo_captions(lambda images: answer, PHOTOS)
