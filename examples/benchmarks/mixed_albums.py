"""Print an albums file in which no two photos of an album belong together, and each photo is used once."""

import argparse
import json
from pathlib import Path

from hf_visual_logits.formats.albums import read_albums

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--albums", type=Path, required=True)
albums = read_albums(parser.parse_args().albums)

length = min(len(album.images) for album in albums)
for first in range(len(albums)):
    sources = (albums[(first + place * (len(albums) // length)) % len(albums)] for place in range(length))
    images = [str(album.images[place].resolve()) for place, album in enumerate(sources)]
    print(json.dumps({"id": f"mixed-{first + 1}", "images": images}))
