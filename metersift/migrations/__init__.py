"""Brings a workspace of an older format to the current one. No other package knows of them."""

import logging
import os
import shutil
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from metersift.store.files import folder_until_exit
from metersift.store.workspace import FORMAT_VERSION, Workspace
from metersift.tracking.embedded import ARTIFACTS, DATABASE, copy_database
from metersift.tracking.location import team_server

# Long enough for another command that is converting the workspace to finish.
_WAIT_SECONDS = 60
_NOT_IN_A_VIEW = ("inbox", "logs", "photos", "prefect", "reports")
_FIRST_WITH_LEDGER = 3

log = logging.getLogger("metersift")


def upgraded(root: Path) -> Workspace:
    """The workspace at `root`, converted first if it is of an older format."""
    workspace = Workspace.open(root)
    if workspace.format_version < FORMAT_VERSION:
        with workspace.locked(_WAIT_SECONDS):
            if workspace.format_version < FORMAT_VERSION:
                log.warning("Converting the workspace to format %d, once.", FORMAT_VERSION)
                _convert(workspace, with_models=True)
    return workspace


def read_only_view(root: Path) -> Workspace:
    """The workspace at `root` in the current format, with nothing written to it.

    For an older format this is a converted stand-in, which lasts until the process ends.
    """
    workspace = Workspace.open(root)
    if workspace.format_version == FORMAT_VERSION:
        return workspace
    files = frozenset((path, path.stat().st_mtime_ns) for path in _files_in(workspace.root))
    return _stand_in(workspace, files)


def _convert(workspace: Workspace, with_models: bool) -> None:
    """Format 4 only adds to the ledger, which migrates its own tables when it is opened."""
    if workspace.format_version < _FIRST_WITH_LEDGER:
        _convert_to_ledger(workspace, with_models)
    workspace.record_format()


def _convert_to_ledger(workspace: Workspace, with_models: bool) -> None:
    """Each step changes only what is still old, so after a kill they all run again."""
    from metersift.migrations import ledger, logs, models, queues, records

    steps: list[Callable[[Workspace], object]] = [
        records.convert_settings,
        records.convert_deliveries,
        records.forget_old_addresses,
        queues.convert_queues,
        ledger.make_ledger,
        logs.forget_old_logs,
    ]
    workspace.record_format(converting_from=workspace.format_version)
    for step in steps:
        step(workspace)
    if with_models:
        for problem in models.convert_models(workspace):
            log.warning("%s", problem)


@cache
def _stand_in(workspace: Workspace, files: frozenset[tuple[Path, int]]) -> Workspace:
    """Links to the files, which steps replace and never edit. What is edited is copied."""
    from metersift.ledger.database import FILE

    view = Workspace(folder_until_exit())
    for path, _ in files:
        name = path.relative_to(workspace.root)
        (target := view.root / name).parent.mkdir(parents=True, exist_ok=True)
        if name.parts[0] in (DATABASE, FILE):
            copy_database(path, target)
        elif name.parts[0] == ARTIFACTS:
            shutil.copyfile(path, target)
        else:
            target.symlink_to(path)
    # A reader must not write to the team's server either.
    _convert(view, with_models=not team_server())
    return view


def _files_in(root: Path) -> Iterator[Path]:
    """What a reader may need. Hidden names are locks and unfinished work."""
    for folder, inner, names in os.walk(root, followlinks=True):
        left_out = _NOT_IN_A_VIEW if Path(folder) == root else ()
        inner[:] = [name for name in inner if name[0] != "." and name not in left_out]
        paths = (Path(folder, name) for name in names if name[0] != ".")
        yield from (path for path in paths if path.exists() and not path.name.endswith("-journal"))
