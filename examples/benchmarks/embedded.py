"""Albums whose photos are embedded once, and kept on disk for later runs."""

from pathlib import Path

import torch
from tqdm.auto import tqdm

from hf_visual_logits import PhotoEmbedding, Scorer
from hf_visual_logits.formats.albums import AlbumRow
from hf_visual_logits.scoring.scorer import photo_views


def embedded(albums: list[AlbumRow], scorer: Scorer, folder: Path) -> list[list[PhotoEmbedding]]:
    path = folder / f"views-{scorer.name.replace('/', '--')}.pt"
    known = torch.load(path) if path.exists() else {}
    photos = [[str(photo.resolve()) for photo in album.images] for album in albums]
    if new := [photo for album in photos for photo in album if photo not in known]:
        known |= {
            photo: views.half() for photo, views in zip(tqdm(new, unit="photo"), photo_views(scorer, new), strict=True)
        }
        folder.mkdir(parents=True, exist_ok=True)
        torch.save(known, path)
    return [[PhotoEmbedding(known[photo][0], scorer.name, known[photo][1:]) for photo in album] for album in photos]
