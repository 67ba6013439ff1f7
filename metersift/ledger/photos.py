"""photos/: what crews photographed, a folder a subject. Reports in the ledger name the files."""

import shutil
from io import BytesIO
from pathlib import Path

from metersift.fieldwork.records import Subject
from metersift.store.files import digest_of, flush, rewriting
from metersift.store.workspace import Workspace

PHOTOS = "photos"
MOST_PIXELS, LONGEST_SIDE = 25_000_000, 1600


def saved_again(sent: bytes) -> bytes | None:
    """A new upright JPEG of the pixels alone. None for what is no JPEG or PNG, or is too large."""
    from PIL import Image, ImageOps

    try:
        with Image.open(BytesIO(sent), formats=["JPEG", "PNG"]) as image:
            if image.width * image.height > MOST_PIXELS:
                return None
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            pixels = ImageOps.exif_transpose(image).convert("RGB")
    # Pillow has no one error for a damaged file.
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    pixels.info.clear()
    pixels.save(jpeg := BytesIO(), "JPEG", quality=85)
    return jpeg.getvalue()


def photo_file(workspace: Workspace, subject: Subject, name: str) -> Path:
    return _folder(workspace, subject) / f"{name}.jpg"


def keep_photo(workspace: Workspace, subject: Subject, name: str, jpeg: bytes) -> None:
    """It is on the disk when this returns. A photo that is already there is never replaced."""
    path = photo_file(workspace, subject, name)
    for folder in (workspace / PHOTOS, path.parent):
        folder.mkdir(mode=0o700, exist_ok=True)
        flush(folder.parent)
    if not path.exists():
        with rewriting(path) as draft:
            draft.write_bytes(jpeg)


def erase_photos(workspace: Workspace, subject: Subject) -> int:
    """Gives their count. It includes any whose report was cut off before it was stored."""
    folder = _folder(workspace, subject)
    count = len(list(folder.glob("*.jpg")))
    if folder.exists():
        shutil.rmtree(folder)
    return count


def _folder(workspace: Workspace, subject: Subject) -> Path:
    return workspace / PHOTOS / digest_of(*subject)
