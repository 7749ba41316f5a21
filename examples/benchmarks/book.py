"""A PDF of twelve-megapixel photos: its time against decoding and resizing them, its peak memory, and how both grow."""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import ExifTags, Image, ImageChops
from pypdf import PdfReader
from tables import print_setup, print_table

from hf_visual_logits.formats.story import Sentence, Story
from hf_visual_logits.report.export import export
from hf_visual_logits.report.paper import PAGES

SIZE = (4000, 3000)
MOST_TIMES_THE_BASELINE, MOST_GIGABYTES, MOST_GROWTH_PER_PHOTO = 1.5, 1.5, 1.2
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


def write_photos(folder: Path, count: int) -> list[Path]:
    """Noise at three scales, in files as large as a phone's. No two are alike, or the PDF would hold them once."""

    def noise(grain: int, strength: int) -> Image.Image:
        return Image.effect_noise((SIZE[0] // grain, SIZE[1] // grain), strength).resize(SIZE)

    detail = ImageChops.add(noise(6, 14), noise(1, 5), offset=-128)
    picture = Image.merge("RGB", [ImageChops.add(noise(200, 50), detail, offset=-128) for _ in range(3)])
    paths = [folder / f"{number}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        (exif := Image.Exif())[ExifTags.Base.Orientation] = 6 if number % 3 == 2 else 1
        ImageChops.offset(picture, 3 * number).save(path, quality=90, exif=exif)
    return paths


def print_book(photos: list[Path], pdf: Path, page: str, clock: str) -> tuple[float, float]:
    """Seconds, and the most gigabytes that this process has held."""
    texts = [f"At stop {number} we sat down in the shade, and nobody wanted to go on." for number in range(len(photos))]
    sentences = tuple(Sentence(text, at, photos[at]) for at, text in enumerate(texts))
    chapters = tuple(f"Day {at // 20 + 1}" for at in range(len(photos)))
    story = Story(" ".join(texts), sentences, True, tuple(photos), {}, chapters=chapters)
    start = CLOCKS[clock]()
    remarks = export(story, pdf, page=page)
    seconds = CLOCKS[clock]() - start
    assert not remarks
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def seconds_to_resize(photos: list[Path], pdf: Path, clock: str) -> float:
    """With Pillow alone, to the sizes that they have in the book."""
    sides = [max(image.image.size) for page in PdfReader(pdf).pages[1:] for image in page.images]
    start = CLOCKS[clock]()
    for photo, side in zip(photos, sides, strict=True):
        with Image.open(photo) as image:
            image.thumbnail((side, side))
    return CLOCKS[clock]() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=100, help="in the book that is held against the baseline")
    parser.add_argument("--many", type=int, default=1000, help="in the larger book, at 5 MB of disk each; 0 for none")
    parser.add_argument("--page", choices=PAGES, default="square")
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu suits a machine that is busy")
    args = parser.parse_args()
    counts = [args.photos, *filter(None, [args.many])]
    fresh_processes = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as folder, fresh_processes as pool:
        photos = pool.submit(write_photos, Path(folder), max(counts)).result()
        pdfs = {count: Path(folder, f"{count}.pdf") for count in counts}
        runs = {n: pool.submit(print_book, photos[:n], pdf, args.page, args.clock).result() for n, pdf in pdfs.items()}
        baseline = seconds_to_resize(photos[: args.photos], pdfs[args.photos], args.clock)
        megabytes = {count: pdf.stat().st_size / 1e6 for count, pdf in pdfs.items()}

    print_setup()
    seconds, gigabytes = runs[args.photos]
    rows = [[f"decoding and resizing {args.photos:,}", f"{baseline:.1f}", "1.00", "", ""]]
    for count, (took, peak) in runs.items():
        rows.append(
            [f"a PDF of {count:,}", f"{took:.1f}", f"{took / baseline:.2f}", f"{peak:.2f}", f"{megabytes[count]:.0f}"]
        )
    print_table(["photos", f"seconds ({args.clock})", "times as long", "peak GB", "MB of PDF"], rows)
    growth = runs[counts[-1]][0] / seconds
    if args.many:
        print(f"\n{args.many:,} photos take {growth:.1f} times as long as {args.photos:,}.")
    targets = {
        "time": seconds <= MOST_TIMES_THE_BASELINE * baseline,
        "memory": gigabytes < MOST_GIGABYTES,
        "growth": growth <= MOST_GROWTH_PER_PHOTO * counts[-1] / args.photos,
    }
    if missed := [name for name, is_met in targets.items() if not is_met]:
        raise SystemExit(f"Over the target: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
