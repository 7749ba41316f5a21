"""Make the packaged word list from the VIST training and validation stories.

python examples/word_list/make_word_list.py vist_train.jsonl vist_val.jsonl \
    > hf_visual_logits/scoring/words.tsv
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

LEFT_OUT = set(re.sub(r"#.*", "", Path(__file__).with_name("left_out.txt").read_text("utf-8")).split())

# Past tenses and adverbs seldom name anything visible. These end the same way, and do.
VISIBLE = {
    *("abandoned", "decorated", "dressed", "crowded", "married", "painted", "stained", "stuffed"),
    *("grilled", "carved", "rusted", "bed", "red", "sled", "shed", "speed", "seaweed"),
    *("family", "july", "rally", "butterfly", "jelly", "lily", "fly"),
}


def is_picturable(word: str) -> bool:
    if word in LEFT_OUT or not re.fullmatch("[a-z]{3,}", word):
        return False
    return word in VISIBLE or not word.endswith(("ed", "ly"))


def main() -> None:
    parser = argparse.ArgumentParser(description="Print each picturable word with its count.")
    parser.add_argument("corpora", nargs="+", type=Path, help="JSON Lines with `sentences` in VIST form")
    parser.add_argument("--min-count", type=int, default=10)
    args = parser.parse_args()

    counts = Counter(
        word
        for corpus in args.corpora
        for line in corpus.read_text("utf-8").splitlines()
        for word in " ".join(json.loads(line)["sentences"]).split()
        if is_picturable(word)
    )
    for word, count in counts.most_common():
        if count >= args.min_count:
            print(word, count, sep="\t")


if __name__ == "__main__":
    main()
