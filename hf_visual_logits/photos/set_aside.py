"""Pictures that their owner does not think of as part of a folder: deleted, locked away, or kept there by a program."""

from collections.abc import Sequence
from pathlib import Path

from .exported import is_exported
from .file_names import File, folded
from .pictures import Picture

DELETED = "deleted"
LOCKED = "in Google Photos' locked folder"
HIDDEN = "hidden"
PREVIEW = "a program's thumbnails or previews"
APP_LIBRARY = "inside a photo app's library, which also holds deleted photos; export them from the app"
EXPORTED = "part of a story that was exported here"

_FOLDERS = {
    **dict.fromkeys(("@recycle", "#recycle", "$recycle.bin", "recycler", "recently deleted"), DELETED),
    **dict.fromkeys(("__macosx", "@eadir", "@__thumb", "thmbnl", "captureone", "ipod photo cache"), PREVIEW),
    **dict.fromkeys(("system volume information", "lost+found"), HIDDEN),
    "iphoto library": APP_LIBRARY,
}
_FOLDER_SUFFIXES = {
    **dict.fromkeys((".lrdata", ".lrcat-data", ".imovielibrary", ".fcpbundle"), PREVIEW),
    **dict.fromkeys((".photoslibrary", ".photolibrary", ".migratedphotolibrary", ".aplibrary"), APP_LIBRARY),
    **dict.fromkeys((".lrlibrary", ".cocatalog"), APP_LIBRARY),
}
# A sidecar says these things in any language. The names are for photos that have lost theirs.
_GOOGLES_FOLDERS = {
    **dict.fromkeys(("trash", "bin", "papierkorb", "corbeille", "papelera", "cestino", "lixeira", "kosz"), DELETED),
    **dict.fromkeys(("prullenbak", "papperskorg", "корзина", "ゴミ箱", "휴지통", "回收站"), DELETED),
    **dict.fromkeys(("locked folder", "gesperrter ordner", "dossier verrouillé", "carpeta bloqueada"), LOCKED),
    **dict.fromkeys(("carpeta privada", "cartella protetta", "pasta trancada", "vergrendelde map"), LOCKED),
}


def by_name(name: str) -> str | None:
    """Why a folder of this name holds none of its owner's photos, if it does not."""
    name = folded(name)
    return _FOLDERS.get(name) or _FOLDER_SUFFIXES.get(Path(name).suffix) or (HIDDEN if name.startswith(".") else None)


def by_folder(folder: Path, named: Path, exports: set[Path]) -> str | None:
    """The folder that the user has `named` is told whatever it is, unless only its app can make sense of it."""
    if by_name(named.name) == APP_LIBRARY:
        return APP_LIBRARY
    if folder != named and folder in exports:
        return EXPORTED
    return next(filter(None, map(by_name, folder.relative_to(named).parts)), None)


def by_file(file: File, named: Path) -> str | None:
    name = file.name
    if name.name.startswith("."):
        return DELETED if name.name.startswith(".trashed-") else HIDDEN  # Android's bin
    return EXPORTED if name.parent != named and is_exported(file) else None


def by_sidecar(pictures: Sequence[Picture], is_named: bool) -> dict[Picture, str]:
    """Those of one folder that were deleted or locked away. If the user has named the bin itself, none."""
    folder = pictures[0].name.parent
    called = _GOOGLES_FOLDERS.get(folded(folder.name)) if "google" in folder.parent.name.lower() else None
    said = {
        picture: DELETED if sidecar.trashed else LOCKED if sidecar.locked or called == LOCKED else None
        for picture in pictures
        if (sidecar := picture.sidecar) and not sidecar.damaged
    }
    is_bin = bool(said) and all(said.values())
    if is_named and (called or (is_bin and len(said) == len(pictures))):
        return {}
    otherwise = called or (next(iter(said.values())) if is_bin and not is_named else None)
    return {picture: reason for picture in pictures if (reason := said.get(picture, otherwise))}
