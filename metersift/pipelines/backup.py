"""One file that holds a workspace as it was at one moment, and the way back from it.

A backup is a .tar.gz of a label, `backup.json`, and the folder `workspace/`.
"""

import gzip
import os
import shutil
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from fnmatch import fnmatch
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, Field

from metersift.common.errors import DataRefusedError, MetersiftError, UsageError
from metersift.ledger.database import FILE, KEY, MARK, Ledger, open_ledger
from metersift.ledger.photos import PHOTOS
from metersift.pipelines.job import log
from metersift.settings import SETTINGS_FILE, Settings, default_settings, load_settings, yaml_text
from metersift.store.files import now, read_record, rewriting, write_record
from metersift.store.history_cache import DERIVED
from metersift.store.inbox import open_for_writing, waiting_files
from metersift.store.journal import commit_together
from metersift.store.workspace import FORMAT_VERSION, Workspace
from metersift.tracking.embedded import DATABASE, copy_database
from metersift.tracking.location import team_server

_LABEL, _FOLDER = "backup.json", "workspace"
_DATABASES = (FILE, DATABASE, "prefect/prefect.db")
# Caches, unfinished work, and what ties a workspace to its processes and its PostgreSQL.
_LEFT_OUT = (
    *(DERIVED, "prefect/ui", ".staging", "*.draft", *(f"{name}-*" for name in _DATABASES)),
    *(".lock", ".*.lock", ".served.json", ".schedule.json", ".web-key", KEY),
)
# These change in place. Other files are only ever replaced, so a hard link is as good as a copy.
_EDITED = (SETTINGS_FILE, "logs/*", "reports/*")
_DAMAGE = (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error)


class Label(BaseModel):
    made_at: datetime = Field(default_factory=now)
    left_out: list[str]

    @property
    def what_is_left_out(self) -> str:
        return "\n- ".join(["It does not hold:", *self.left_out])


def back_up(root: Path, out: Path, overrides: Sequence[str] = ()) -> Label:
    """Holds the workspace's lock only to gather the files. An old format stays unconverted."""
    workspace = Workspace.open(root)
    is_current = workspace.format_version == FORMAT_VERSION
    is_readable = is_current or (workspace / MARK).exists()
    settings = load_settings(workspace.root, overrides) if is_readable else default_settings()
    if out.is_dir():
        raise UsageError(f"{out} is a folder.", "Name a file, such as backup.tar.gz.")
    _require_outside(out, workspace.root)
    if workspace.is_held():
        log.info("Waiting for the run that is using the workspace.")
    with _scratch(workspace) as scratch:
        with ExitStack() as after_the_lock, workspace.locked(settings.schedule.lock_wait_seconds):
            address = settings.field.database_url
            if is_current:
                open_ledger(workspace, address)
            if address and not (workspace / FILE).exists():
                after_the_lock.enter_context(
                    Ledger.at(address).copying_to(scratch / _FOLDER / FILE)
                )
            arriving = open_for_writing(waiting_files(workspace))
            gathered = _gather(workspace, scratch / _FOLDER, out, arriving)
            label = Label(left_out=list(_left_out(workspace, settings, arriving)))
        _forget_database(scratch / _FOLDER / SETTINGS_FILE)
        write_record(scratch / _LABEL, label)
        _pack(scratch, out, gathered)
    return label


def _require_outside(out: Path, folder: Path) -> None:
    if out.resolve().is_relative_to(folder.resolve()):
        raise UsageError(f"{out} is inside the workspace.", "Name a file outside it.")


@contextmanager
def _scratch(workspace: Workspace) -> Iterator[Path]:
    """On the workspace's disk, for the links. An erasure deletes it, so none outlives that."""
    folder = workspace / DERIVED / "backup"
    with FileLock(workspace / ".backup.lock"):
        shutil.rmtree(folder, ignore_errors=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _gather(workspace: Workspace, copy: Path, out: Path, arriving: list[Path]) -> list[Path]:
    """Gives the files that it put into `copy`."""
    gathered = []
    copy.mkdir(mode=0o700, parents=True)
    for path in _contents(workspace.root, workspace.root):
        name = path.relative_to(workspace.root)
        if path.is_dir():
            _require_outside(out, path)
            (copy / name).mkdir(mode=0o700)
        elif path.is_file() and path not in arriving:
            _copy(path, copy / name, name.as_posix())
            gathered.append(copy / name)
    return gathered


def _contents(folder: Path, root: Path) -> Iterator[Path]:
    """Follows links, but for one that leads back to a folder above it."""
    # Phones go on sending. Photos are sought after the ledger is copied, so it names none too many.
    for path in sorted({*folder.iterdir(), *([root / PHOTOS] if folder == root else [])}):
        is_loop = path.is_symlink() and any(
            above.resolve().is_relative_to(path.resolve()) for above in path.parents
        )
        if not (is_loop or _fits(path.relative_to(root).as_posix(), _LEFT_OUT)):
            yield path
            yield from _contents(path, root) if path.is_dir() else ()


def _fits(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _copy(path: Path, target: Path, name: str) -> None:
    if name in _DATABASES:
        return copy_database(path, target)
    if not _fits(name, _EDITED):
        # It fails for a folder on another disk, or another user's file in the inbox.
        with suppress(OSError):
            return target.hardlink_to(path.resolve())
    shutil.copy2(path, target)
    return None


def _left_out(workspace: Workspace, settings: Settings, arriving: list[Path]) -> Iterator[str]:
    yield "Environment variables, and any passwords in them."
    if team_server():
        yield "The team's MLflow, with its models. A restored workspace would share it."
    if os.environ.get("PREFECT_API_URL"):
        yield "The team's Prefect, with its runs, schedule and blocks."
    if settings.field.database_url:
        yield f"The address of the ledger's database. The ledger itself is in it, as {FILE}."
    for name in filter(None, [settings.queue.do_not_visit, settings.pilot.against]):
        if not Path(os.path.normpath(workspace / name)).is_relative_to(workspace.root):
            yield f"{name}, which is outside the workspace."
    for path in arriving:
        yield f"{path.name}, which was still being copied into the inbox."


def _forget_database(settings_file: Path) -> None:
    text = settings_file.read_text(encoding="utf-8-sig") if settings_file.exists() else ""
    content = yaml_text.load(text, keep_comments=True) or {}
    if (content.get("field") or {}).get("database_url"):
        content["field"]["database_url"] = None
        settings_file.write_text(yaml_text.dump(content), encoding="utf-8")


def _pack(scratch: Path, out: Path, gathered: list[Path]) -> None:
    out.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with rewriting(out) as draft:
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600, exist_ok=False)
        try:
            # Parquet is compressed already. Gzip is here for its checksum, and for the databases.
            with tarfile.open(draft, "w:gz", compresslevel=1, dereference=True) as archive:
                for name in (_LABEL, _FOLDER):
                    archive.add(scratch / name, name)
        finally:
            if not all(path.exists() for path in gathered):
                raise MetersiftError(
                    f"{DERIVED}/ was deleted during the backup, as an erasure does.",
                    "Back up again.",
                )


def restore(file: Path, root: Path) -> Label:
    """`root` is a new or empty folder. A restore that was cut off there can be run again."""
    if not file.is_file():
        raise UsageError(f"There is no file {file}.", "Check the path.")
    with _empty_workspace(root) as workspace, workspace.staging() as scratch:
        label = _unpack(file, scratch)
        restored = Workspace.open(scratch / _FOLDER)
        # Until its last file is in, the folder is no workspace.
        paths = sorted(restored.root.iterdir(), key=lambda path: path.name == "format.json")
        commit_together(workspace.journal, {path: workspace / path.name for path in paths})
    return label


@contextmanager
def _empty_workspace(root: Path) -> Iterator[Workspace]:
    """It is filled from within, since the folder may be a volume, which cannot be replaced."""
    workspace, is_new = Workspace(root.resolve()), not root.exists()
    if not workspace.journal.exists():  # Taking the lock undoes the moves that a journal lists.
        _require_empty(root)
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with workspace.locked():
        _require_empty(root)
        root.chmod(0o700)
        try:
            yield workspace
        except Exception:
            if is_new:
                shutil.rmtree(root)
            raise


def _require_empty(root: Path) -> None:
    leftovers = (".lock", ".staging", ".*.draft")
    if root.exists() and not all(_fits(path.name, leftovers) for path in root.iterdir()):
        raise UsageError(
            f"{root} is not empty, so nothing was restored.", "Name a new folder with --workspace."
        )


def _unpack(file: Path, folder: Path) -> Label:
    try:
        with gzip.open(file) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            if not (first := archive.next()) or first.name != _LABEL:
                raise tarfile.ReadError("it has no label")
            archive.extractall(folder, filter=_plain_files_only)
            while stream.read(2**20):  # The checksum comes last.
                pass
        if not Workspace.exists(folder / _FOLDER):
            raise tarfile.ReadError("it holds no workspace")
    except _DAMAGE as error:
        raise DataRefusedError(
            f"{file} is damaged, or is not a backup made by metersift: {error}.",
            "Nothing was restored.",
        ) from None
    return read_record(folder / _LABEL, Label)


def _plain_files_only(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
    if not (member.isfile() or member.isdir()):
        raise tarfile.SpecialFileError(member)
    return tarfile.data_filter(member, folder)
