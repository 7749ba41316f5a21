"""Make the packaged word list from the VIST training and validation stories.

A word's count is one more than the times that two stories in a row both use it. VIST keeps the stories of an album
together, so this is high for what any teller would mention, such as a cake, and low for "standing" or "outside".

python examples/word_list/make_word_list.py vist_train.jsonl vist_val.jsonl \
    > hf_visual_logits/scoring/words.tsv
"""

import argparse
import json
import re
from collections import Counter
from itertools import pairwise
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
    parser.add_argument("--min-count", type=int, default=10, help="uses in all (default: %(default)s)")
    args = parser.parse_args()

    stories = [
        " ".join(json.loads(line)["sentences"]).split()
        for corpus in args.corpora
        for line in corpus.read_text("utf-8").splitlines()
    ]
    uses = Counter(word for story in stories for word in story if is_picturable(word))
    agreed = Counter(word for story, following in pairwise(stories) for word in set(story) & set(following))
    for word in sorted(uses, key=lambda word: (-agreed[word], word)):
        if uses[word] >= args.min_count:
            print(word, 1 + agreed[word], sep="\t")


if __name__ == "__main__":
    main()
