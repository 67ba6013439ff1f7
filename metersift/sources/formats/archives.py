"""A text file's bytes, out of whatever packs them."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from metersift.common.errors import DataRefusedError

_ENCRYPTED = 0x1
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_NOT_TEXT = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".parquet", ".zip", ".gz")


def _only_member(path: Path, mode: str) -> IO[bytes]:
    archive = zipfile.ZipFile(path)
    files = [each for each in archive.infolist() if not each.is_dir()]
    files = [each for each in files if not each.filename.startswith("__MACOSX")]
    if len(files) != 1:
        raise DataRefusedError(f"The archive holds {len(files)} files.", "Unpack it first.")
    member = files[0]
    if member.flag_bits & _ENCRYPTED:
        raise DataRefusedError("The archive needs a password.", "Unpack it first.")
    if member.compress_type not in _METHODS:
        raise DataRefusedError(
            f"The archive is packed by an unsupported method (number {member.compress_type}).",
            "Unpack it first, or pack it again with Deflate.",
        )
    if member.filename.lower().endswith(_NOT_TEXT):
        raise DataRefusedError(f"It holds {member.filename}, not a CSV.", "Unpack it first.")
    return archive.open(member)


_UNPACKERS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def is_packed(path: Path) -> bool:
    return path.suffix.lower() in _UNPACKERS


def unpacked(path: Path) -> IO[bytes]:
    return _UNPACKERS.get(path.suffix.lower(), open)(path, "rb")
