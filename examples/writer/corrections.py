"""Lay out a writer's stories for a corrector, and make rows of the corpus from the answers. See correcting.md."""

import argparse
import json
from collections import Counter
from pathlib import Path

from hf_visual_logits.formats.scene_corpus import parse_scene_row
from hf_visual_logits.text.files import read_json, rows_by_id

REASONS = ("setting", "invented", "off", "link", "wrong part", "name", "odd")


def show(args: argparse.Namespace) -> None:
    for _, row in read_json(args.stories):
        print(
            f"\n{row['id']}", *(f"{key}: {row[key]}" for key in ("occasion", "instruction") if row.get(key)), sep=" | "
        )
        for number, (scene, sentence) in enumerate(zip(row["scenes"], row["sentences"], strict=False), 1):
            print(f"{number}. [{scene}] {sentence}")


def merge(args: argparse.Namespace) -> None:
    answers, lines, counts = rows_by_id(read_json(args.answers)), [], Counter[str]()
    for _, row in read_json(args.stories):
        if row["id"] not in answers:
            raise SystemExit(f"{args.answers} has no answer for {row['id']}")
        where, answer = answers[row["id"]]
        sentences, reasons = list(row["sentences"]), [""] * len(row["sentences"])
        for number, (reason, sentence) in answer["changes"].items():
            if reason not in REASONS or not 1 <= int(number) <= len(sentences):
                raise SystemExit(f"{where}: expected a sentence's number, and one of {', '.join(REASONS)}")
            reasons[int(number) - 1], sentences[int(number) - 1] = reason, sentence
        changed = {"rejected": row["sentences"], "reasons": reasons} if any(reasons) else {}
        corrected = {key: value for key, value in row.items() if value} | {"title": answer["title"]}
        corrected |= {"sentences": sentences, **changed}
        parse_scene_row(corrected, where)
        lines.append(json.dumps(corrected, ensure_ascii=False) + "\n")
        counts.update(reason or "left as it was" for reason in reasons)
    args.output.write_text("".join(lines), "utf-8")
    print(", ".join(f"{reason} {count}" for reason, count in counts.most_common()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    showing, merging = commands.add_parser("show"), commands.add_parser("merge")
    for command, run in ((showing, show), (merging, merge)):
        command.add_argument("stories", type=Path, help="from tell_scenes.py")
        command.set_defaults(run=run)
    merging.add_argument("answers", type=Path)
    merging.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
