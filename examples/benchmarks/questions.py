"""Questions about photos, put to text-only models through the planner, and to a vision-language model."""

import argparse
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from statistics import mean
from typing import Any, NamedTuple

from tables import print_setup, print_table
from tqdm.auto import tqdm
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor
from word_check import labelled

from hf_visual_logits import Album, Storyteller, VisualPlanner, load_scorer
from hf_visual_logits.cli.messages import quieten_libraries
from hf_visual_logits.formats.albums import read_albums
from hf_visual_logits.photos.images import load_photo
from hf_visual_logits.scoring.verdicts import COLOURS

WORDINGS = {
    "presence": [
        "Is there {} in the image?",
        "Does this photo show {}?",
        "Can you see {} here?",
        "Is there {}? Answer yes or no.",
        "Tell me whether {} is visible.",
        "Do you spot {} anywhere in the picture?",
    ],
    "colour": ["What color is the {}?", "What is the colour of the {} in this photo?"],
    "place": ["Was this taken in a {} or a {}?", "Is the place in the photo a {} or a {}?"],
}
_NEW_TOKENS = {"presence": 3, "colour": 16, "place": 20}


class Asked(NamedTuple):
    kind: str
    photo: int
    text: str
    right: str
    wrong: tuple[str, ...]

    def is_answered_by(self, answer: str) -> bool:
        """The first of the possible answers that it gives counts. To give none is wrong."""
        first = re.search(rf"\b(?:{'|'.join((self.right, *self.wrong))})\b", answer.lower().replace("grey", "gray"))
        return bool(first) and first[0] == self.right


def questions(labels: list[dict[str, Any]], random: Random) -> Iterator[Asked]:
    for at, label in enumerate(labels):
        if label["present"] and label["absent"]:
            for key, right, wrong in (("present", "yes", "no"), ("absent", "no", "yes")):
                text = random.choice(WORDINGS["presence"]).format(random.choice(label[key]))
                yield Asked("presence", at, text, right, (wrong,))
        if label["colour"]:
            thing, colour = label["colour"]
            others = tuple(other for other in COLOURS if other != colour)
            yield Asked("colour", at, random.choice(WORDINGS["colour"]).format(thing), colour, others)
        if label["place"]:
            text = random.choice(WORDINGS["place"]).format(*random.sample(label["place"], 2))
            yield Asked("place", at, text, label["place"][0], (label["place"][1],))


def chat(text: str) -> list[dict[str, Any]]:
    return [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": text}]}]


def answerer(name: str, album: Album, files: list[Path], **settings: Any) -> Callable[[Asked], str]:
    sees = hasattr(AutoConfig.from_pretrained(name), "vision_config")
    if sees:
        model = AutoModelForImageTextToText.from_pretrained(name, dtype="float32")
        tokenizer = AutoProcessor.from_pretrained(name, do_image_splitting=False)
    else:
        teller = Storyteller.from_pretrained(name, scorer=album.scorer, device="cpu", quantize=True)
        model, tokenizer = teller.model, teller.tokenizer

    def answer(asked: Asked) -> str:
        if sees:
            prompt = tokenizer.apply_chat_template(chat(asked.text), add_generation_prompt=True)
            inputs, planners = tokenizer(text=prompt, images=[load_photo(files[asked.photo])], return_tensors="pt"), []
        else:
            planners = [VisualPlanner(album[asked.photo : asked.photo + 1], model, tokenizer, **settings)]
            inputs = tokenizer(planners[0].prompt(chat(asked.text)), return_tensors="pt")
        output = model.generate(**inputs, logits_processor=planners, max_new_tokens=_NEW_TOKENS[asked.kind])
        return tokenizer.decode(output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

    return answer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", help="chat models, and vision-language models")
    parser.add_argument("--albums", type=Path, required=True, help="the VIST albums that photo_labels.jsonl describes")
    parser.add_argument("--most", type=int, nargs=3, default=(400, 100, 150), metavar=tuple(WORDINGS))
    parser.add_argument("--part", choices=["tuning", "test"], default="test", help="every third photo, or the others")
    parser.add_argument("--set", type=json.loads, default={}, metavar="JSON", help="the planner's settings")
    parser.add_argument("--output", type=Path, default=Path("runs"), help="(default: %(default)s)")
    args = parser.parse_args()
    quieten_libraries()
    print_setup()

    album, labels = labelled(args.albums, load_scorer(), args.output)
    photos = {row.id: row.images for row in read_albums(args.albums)}
    files = [photos[label["album"]][label["photo"]] for label in labels]
    every = [each for each in questions(labels, Random(0)) if (each.photo % 3 == 0) == (args.part == "tuning")]
    order = {photo: Random(photo).random() for photo in range(len(labels))}  # A photo's yes and no stay together.
    every.sort(key=lambda each: order[each.photo])
    chosen = {
        kind: [each for each in every if each.kind == kind][:n] for kind, n in zip(WORDINGS, args.most, strict=True)
    }
    chosen = {kind: asked for kind, asked in chosen.items() if asked}

    rows = []
    for name in args.models:
        answer = answerer(name, album, files, **args.set)
        answers = {each: answer(each) for each in tqdm([each for asked in chosen.values() for each in asked], name)}
        lines = (json.dumps({**each._asdict(), "answer": text}) + "\n" for each, text in answers.items())
        (args.output / f"answers-{Path(name).name}.jsonl").write_text("".join(lines), "utf-8")
        shares = (mean(each.is_answered_by(answers[each]) for each in asked) for asked in chosen.values())
        rows.append([name, *(f"{share:.0%}" for share in shares)])
        del answer
    print_table(["right", *(f"{kind} ({len(asked)})" for kind, asked in chosen.items())], rows)


if __name__ == "__main__":
    main()
