"""What the studio reads and writes to save an edit, in a story of 300 photos."""

import argparse
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from PIL import Image
from tables import print_table

from hf_visual_logits.studio import actions, limits
from hf_visual_logits.studio.board import Board, Card, Telling
from hf_visual_logits.studio.desk import Desk, Workshop
from hf_visual_logits.studio.store import Record, Store
from hf_visual_logits.studio.view import view_of

SENTENCE = "We walked down to the harbour, where Ada counted the boats."


def desk_of(folder: Path, photos: int) -> Desk:
    """Half of the photos are uploads, and half are the owner's files."""
    place, cards = Store(folder / "stories").place(), []
    for number in range(photos):
        path = place.new_file("") if number % 2 else folder / f"{number}.jpg"
        Image.effect_noise((64, 48), 64).save(path, "JPEG")
        card = Card(path.name, path, bool(number % 2), chapter=f"Day {number // 30 + 1}", sentences=(SENTENCE,))
        cards.append(card.fingerprinted())
    place.save(record := Record("owner", str(folder), Board(tuple(cards), who="Ada", told=Telling())))
    return Desk(Workshop(None, None, None), place, record)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=limits.STORY_PHOTOS)
    parser.add_argument("--repeats", type=int, default=21)
    args = parser.parse_args()

    with TemporaryDirectory() as folder:
        desk, opened = desk_of(Path(folder).resolve(), args.photos), []
        photos, id = {str(card.photo) for card in desk.board.cards}, desk.board.cards[args.photos // 2].id
        sys.addaudithook(lambda event, given: event == "open" and opened.append(str(given[0])))
        edits = {
            "type in a sentence": lambda turn: actions.write(desk, "sentence", f"{SENTENCE} {turn}", id),
            "rename a chapter": lambda turn: actions.write(desk, "chapter", f"Lisbon {turn}", id),
            "move a photo": lambda turn: actions.move(desk, id, -1 if turn % 2 else 1),
            "undo": lambda _: desk.undo(),
        }
        rows = []
        for name, edit in edits.items():
            opened.clear()
            times = []
            for turn in range(args.repeats):
                start = time.process_time()
                edit(turn)
                view_of(desk)
                times.append(time.process_time() - start)
            written = (desk.place.path / "story.json").stat().st_size
            rows.append([name, str(len(photos & set(opened))), f"{written / 1000:.0f}", f"{median(times) * 1000:.0f}"])
        desk.close()
    print_table(["edit", "photos opened", "kB written", "ms of CPU, with the page's answer"], rows)


if __name__ == "__main__":
    main()
