"""One literal sentence for each photo."""

from collections.abc import Callable, Sequence

from ..data.photos import Photo
from ..decoding.album import SeenAlbum
from ..decoding.prompts import Brief
from .draft import Draft
from .options import Manner
from .viewer import Viewer
from .wording import Wording

_NOTHING_SEEN = "A photo."
_PER_PASS = 8


def caption(photos: Sequence[Photo], viewer: Viewer, wording: Wording) -> list[str]:
    """Each photo is read by itself. A captioner's sentence is a caption already."""
    viewer = viewer.with_settings(sentences_per_image=1, min_sentence_words=1, merge_photos=False)
    reads_scenes = viewer.settings.lexicon is not False or bool(viewer.settings.vocabulary)
    from_scenes = reads_scenes and not wording.narrator.writes_from_cues
    album = (viewer.with_settings(prompt_holds="scenes") if from_scenes else viewer).see(photos)

    waiting = [album[at : at + 1] for at, given in enumerate(album.given) if not given]
    written = iter(_from_scenes(waiting, wording) if from_scenes else _as_stories(waiting, wording))
    return [str(given) if given else next(written) or _NOTHING_SEEN for given in album.given]


def _from_scenes(photos: list[SeenAlbum], wording: Wording) -> list[str]:
    """Photos with the same scene share their caption."""
    scenes = [str(photo.scenes[0]) for photo in photos]
    distinct = {scene: photo for scene, photo in zip(scenes, photos, strict=True) if scene}
    captions = dict(zip(distinct, _in_passes(wording.narrator.captions, list(distinct.values())), strict=True))
    return [captions.get(scene, "") for scene in scenes]


def _as_stories(photos: list[SeenAlbum], wording: Wording) -> list[str]:
    """Where there are no scenes, or the model cannot read them, a caption is a story of one photo."""

    def tell(batch: list[SeenAlbum]) -> list[str]:
        drafts = wording.narrator.write([Draft(photo, Brief()) for photo in batch], Manner())
        return [" ".join(wording.sentences(draft, None)) for draft in drafts]

    return _in_passes(tell, photos)


def _in_passes(write: Callable[[list[SeenAlbum]], list[str]], photos: list[SeenAlbum]) -> list[str]:
    return [text for at in range(0, len(photos), _PER_PASS) for text in write(photos[at : at + _PER_PASS])]
