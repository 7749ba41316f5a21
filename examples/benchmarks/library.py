"""Whether the time to read a library's names and dates grows in line with its size."""

import argparse
import json
import time
from datetime import UTC, datetime, timedelta
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import ExifTags, Image
from tables import print_setup, print_table

from hf_visual_logits.photos.library import read_library

SMALL, LARGE, MOST_TIMES_AS_LONG = 2_000, 20_000, 12
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


def jpeg(taken: datetime) -> bytes:
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
    Image.new("RGB", (8, 8)).save(content := BytesIO(), "JPEG", exif=exif)
    return content.getvalue()


def write_takeout(root: Path, photos: int) -> None:
    """An export in two parts with one year's folder. A tenth of the photos are in albums too, and a tenth edited."""
    for number in range(photos):
        taken = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=number * 7919 % photos)
        content, stem = jpeg(taken), f"IMG_{number:05}"
        sidecar = json.dumps({"title": f"{stem}.jpg", "photoTakenTime": {"timestamp": f"{taken.timestamp():.0f}"}})
        for album in ["Photos from 2024", f"Album {number // 500}"][: 1 + (number % 10 == 0)]:
            here, there = (
                root / f"takeout-00{part % 2}/Takeout/Google Photos/{album}" for part in (number, number // 7)
            )
            for folder in (here, there):
                folder.mkdir(parents=True, exist_ok=True)
            (here / f"{stem}.jpg").write_bytes(content)
            (there / f"{stem}.jpg.supplemental-metadata.json").write_text(sidecar)
            if number % 10 == 1:
                (here / f"{stem}-edited.jpg").write_bytes(content)


def seconds_to_read(root: Path, photos: int, clock: str) -> float:
    start = CLOCKS[clock]()
    library = read_library(root, by_time=True)
    seconds = CLOCKS[clock]() - start
    assert len(library.photos) == photos and all(photo.is_dated for photo in library.photos)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu suits a machine that is busy")
    parser.add_argument("--repeats", type=int, default=3, help="the best run counts")
    args = parser.parse_args()
    print_setup()
    with TemporaryDirectory() as folder:
        roots = {photos: Path(folder, str(photos)) for photos in (SMALL, LARGE)}
        for photos, root in roots.items():
            write_takeout(root, photos)
        runs = [
            [seconds_to_read(root, photos, args.clock) for photos, root in roots.items()] for _ in range(args.repeats)
        ]
    small, large = map(min, zip(*runs, strict=True))
    print_table(
        ["photos", f"seconds ({args.clock})", "times as long"],
        [[f"{SMALL:,}", f"{small:.2f}", "1.0"], [f"{LARGE:,}", f"{large:.2f}", f"{large / small:.1f}"]],
    )
    if large > MOST_TIMES_AS_LONG * small:
        raise SystemExit(f"That is more than {MOST_TIMES_AS_LONG} times as long.")


if __name__ == "__main__":
    main()
