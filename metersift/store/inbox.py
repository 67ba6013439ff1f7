"""The folder in which files wait for the monthly run."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from metersift.store.files import now, unused
from metersift.store.workspace import Workspace

DONE = "done"
_SIMULATED_TRUTH = "truth.parquet"
_UNFINISHED = (".part", ".partial", ".filepart", ".tmp", ".crdownload")


@dataclass(frozen=True)
class FileState:
    """`touched_at` is the system's own record, which a copy that keeps dates cannot set back."""

    modified_at: int
    touched_at: float
    size: int

    @classmethod
    def of(cls, path: Path) -> "FileState | None":
        try:
            status = path.stat()
        except FileNotFoundError:
            return None
        return cls(status.st_mtime_ns, status.st_ctime, status.st_size)

    @property
    def age_seconds(self) -> float:
        return time.time() - self.touched_at


def waiting_files(workspace: Workspace) -> list[Path]:
    """Oldest first, so that the newest has the last word."""
    inbox = workspace / "inbox"
    folders = [inbox, *(path for path in inbox.glob("*/") if path.name != DONE)]
    waiting = [
        (state.modified_at, path)
        for folder in folders
        for path in folder.glob("[!.~]*")
        if _is_an_export(path) and (state := FileState.of(path))
    ]
    return [path for _, path in sorted(waiting)]


def _is_an_export(path: Path) -> bool:
    is_unfinished = path.suffix.lower() in _UNFINISHED
    return path.is_file() and not is_unfinished and path.name != _SIMULATED_TRUTH


def open_for_writing(paths: Sequence[Path]) -> list[Path]:
    """Those that a process holds open to write, as far as this user and machine can see."""
    written = {
        file.path
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
        if getattr(file, "mode", "r") != "r"  # Only Linux tells the mode.
    }
    return [path for path in paths if str(path.resolve()) in written]


def put_away(workspace: Workspace, paths: Sequence[Path]) -> list[Path]:
    """Returns where the files are now."""
    inbox = workspace / "inbox"
    folder = unused(inbox / DONE / f"{now():%Y%m%d-%H%M%S}")
    targets = [folder / path.relative_to(inbox) for path in paths]
    for path, target in zip(paths, targets, strict=True):
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.rename(target)
    return targets
