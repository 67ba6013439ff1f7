"""Writes that appear whole or not at all, even across a power cut."""

import atexit
import getpass
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from itertools import chain, count
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

import metersift
from metersift.common.errors import MetersiftError

Record = TypeVar("Record", bound=BaseModel)


def current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container may run under a user id that has no name.
        return f"user {os.getuid()}"


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of(*parts: object) -> str:
    return hashlib.sha256("\n".join(map(str, parts)).encode()).hexdigest()[:16]


@cache
def code_version() -> str:
    """The release and a digest of its source, which tells apart builds between releases."""
    package = Path(metersift.__file__).parent
    folders = {package, package / "flows", package / "tasks"}
    sources = {path.resolve() for folder in folders for path in folder.rglob("*.py")}
    return f"{metersift.__version__}+{digest_of(*sorted(map(sha256_of, sources)))[:8]}"


def unused(path: Path) -> Path:
    """The path, with a number added if it is taken."""
    numbered = (path.with_stem(f"{path.stem}_{number}") for number in count(2))
    return next(each for each in chain([path], numbered) if not each.exists())


def commit(source: Path, target: Path) -> None:
    """Move a finished file or folder into place, private to its owner, once it is on disk."""
    for path in [*source.rglob("*"), source]:
        path.chmod(0o700 if path.is_dir() else 0o600)
        flush(path)
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    source.replace(target)
    flush(target.parent)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def folder_until_exit() -> Path:
    """A new private folder outside the workspace, which goes when the process ends."""
    folder = tempfile.mkdtemp(prefix="metersift-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder).resolve()


@contextmanager
def rewriting(path: Path) -> Iterator[Path]:
    """Yields a draft to write, which takes the file's place if the block ends well."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        commit(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with rewriting(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_record(path: Path, record: BaseModel) -> None:
    write_text(path, record.model_dump_json(indent=1))


def read_record(path: Path, kind: type[Record]) -> Record:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError:
        raise MetersiftError(f"{path} is damaged.", "Restore it from a backup.") from None
