"""Several moves that count as one.

A journal lists the targets while they are moved in, and removing it is the commit. Until then
readers pass over them, and after a crash the next writer removes them.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel

from metersift.store.files import commit, flush, read_record, write_record


class _Journal(BaseModel):
    """Targets are relative to the journal's folder, so that a workspace can be moved."""

    targets: list[Path]


def commit_together(journal: Path, moves: Mapping[Path, Path]) -> None:
    """Move each source to its target, which must be new. The caller holds the writers' lock."""
    undo_unfinished(journal)
    targets = [target.relative_to(journal.parent) for target in moves.values()]
    write_record(journal, _Journal(targets=targets))
    for source, target in moves.items():
        commit(source, target)
    journal.unlink()
    flush(journal.parent)


def undo_unfinished(journal: Path) -> None:
    for target in _unfinished(journal):
        if target.is_dir():
            shutil.rmtree(target)
        else:
            target.unlink(missing_ok=True)
    journal.unlink(missing_ok=True)


def finished_files(journal: Path, pattern: str) -> set[Path]:
    """The committed files that fit a pattern, below the journal's folder. It needs no lock."""
    while True:
        found = set(journal.parent.glob(pattern))
        unfinished = _unfinished(journal)
        # A writer that was busy during the first listing may have removed its journal since.
        if found == set(journal.parent.glob(pattern)):
            return {path for path in found if not any(map(path.is_relative_to, unfinished))}


def _unfinished(journal: Path) -> list[Path]:
    try:
        return [journal.parent / target for target in read_record(journal, _Journal).targets]
    except FileNotFoundError:
        return []
