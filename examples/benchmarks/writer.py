"""Stories for a blind rating: from the default, from the same prompt unsteered, and with one term changed."""

import argparse
import json
import re
from pathlib import Path

from embedded import embedded
from systems import HELP, settings_of
from tables import print_table

from hf_visual_logits import Storyteller
from hf_visual_logits.cli.messages import quieten_libraries
from hf_visual_logits.formats.albums import read_albums
from hf_visual_logits.models.defaults import DEFAULT_MODEL

RELATIVE = re.compile(
    r"\b(?:(?:grand|step)?(?:mother|father|parent|son|daughter|ma|pa|child|kid)(?<!\bchild)(?<!\bkid)|mom|dad|brother"
    r"|sister|wife|husband|aunt|uncle|cousin|niece|nephew|family|girlfriend|boyfriend)s?\b",
    re.IGNORECASE,
)


def invents(sentences: list[str], given: str) -> bool:
    """Whether a story has a relative, or a capitalised word inside a sentence, that nothing gave it."""
    words = [word for text in sentences for word in (*RELATIVE.findall(text), *re.findall(r"(?<= )[A-Z]\w+", text))]
    return any(word.lower() not in given.lower() for word in words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="+", help=HELP)
    parser.add_argument("--albums", type=Path, required=True)
    parser.add_argument("--only", type=int, nargs=2, default=(0, None), metavar=("FROM", "TO"), help="a slice of them")
    parser.add_argument("--instructions", action="store_true", help="tell each with one of instructions.jsonl")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--captioner")
    parser.add_argument("--batch-size", type=int, default=2, help="(default: %(default)s)")
    parser.add_argument("--output", type=Path, default=Path("runs"), help="(default: %(default)s)")
    args = parser.parse_args()
    quieten_libraries()

    albums = read_albums(args.albums)[slice(*args.only)]
    lines = Path(__file__).with_name("instructions.jsonl").read_text("utf-8").splitlines()
    asked = list(map(json.loads, lines)) if args.instructions else [{"instruction": None, "names": []}] * len(albums)
    albums, asked = albums[: len(asked)], asked[: len(albums)]
    teller = Storyteller.from_pretrained(args.model, captioner=args.captioner)
    photos = [album.images for album in albums] if args.captioner else embedded(albums, teller.scorer, args.output)
    instructions, rows = [each["instruction"] for each in asked], []
    for system in args.systems:
        options = {"instruction": instructions, "batch_size": args.batch_size, **settings_of(system)}
        stories = teller.tell_many(photos, **options)
        told = (json.dumps(story.as_json(album.id)) + "\n" for album, story in zip(albums, stories, strict=True))
        (args.output / f"{system}{'-instructed' * args.instructions}.jsonl").write_text("".join(told), "utf-8")

        inventing = sum(
            invents([sentence.text for sentence in story.sentences], f"{story.scenes} {story.occasion} {instruction}")
            for story, instruction in zip(stories, instructions, strict=True)
        )
        used = [name in story.text for story, each in zip(stories, asked, strict=True) for name in each["names"]]
        rows.append([system, f"{inventing} of {len(stories)}", f"{sum(used)} of {len(used)}"])
    print_table(["system", "stories that invent a relative or a name", "names that reach the story"], rows)


if __name__ == "__main__":
    main()
