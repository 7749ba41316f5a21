"""Print the messages that a served model is sent for albums that are only scenes. No model or server is needed."""

import argparse
import json
from pathlib import Path

from tell_scenes import album_of

from hf_visual_logits.prompts.served_model import ServedFormat
from hf_visual_logits.telling.draft import Draft
from hf_visual_logits.text.files import read_json


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("albums", type=Path, help="JSON Lines with id, scenes, and perhaps occasion and instruction")
    parser.add_argument("--language")
    parser.add_argument("--text", action="store_true", help="for reading, in place of JSON Lines with id and messages")
    args = parser.parse_args()

    form = ServedFormat(None, language=args.language)
    for _, row in read_json(args.albums):
        # Of more than eight photos, this is the first window.
        messages = Draft(album_of(row), form.brief(row.get("instruction"), row.get("opening"))).prompt(form).chat
        if args.text:
            print(*(f"[{message['role']}]\n{message['content']}\n" for message in messages), sep="\n")
        else:
            print(json.dumps({"id": row["id"], "messages": messages}))


if __name__ == "__main__":
    main()
