"""Files waiting for the monthly run, and which table each one is."""

from collections.abc import Mapping
from pathlib import Path

from metersift.common.errors import DataRefusedError
from metersift.settings.sources import Source, Upload, source_for
from metersift.sources.words import plain
from metersift.store.files import now
from metersift.store.workspace import Workspace
from metersift.tables import DECLARATIONS, TABLES

DONE = "done"
_SIMULATED_TRUTH = "truth.parquet"
_UNFINISHED = (".part", ".partial", ".filepart", ".tmp", ".crdownload")


def waiting_files(workspace: Workspace) -> list[Path]:
    inbox = workspace / "inbox"
    folders = [inbox, *(path for path in inbox.glob("*/") if path.name != DONE)]
    return sorted(
        path
        for folder in folders
        for path in folder.glob("[!.~]*")
        if path.is_file()
        and path.suffix.lower() not in _UNFINISHED
        and path.name != _SIMULATED_TRUTH
    )


def upload_for(path: Path, sources: Mapping[str, Source]) -> Upload:
    """By the first named source whose pattern fits; else by the folder's or the file's name."""
    source = source_for(path, sources)
    if source.table:
        return Upload(path, source.table, source)
    for name in (path.parent.name, path.name):
        # Later tables go first, since 'customer_readings' holds readings.
        for table, declaration in reversed(DECLARATIONS.items()):
            if any(word.startswith(declaration.file_words) for word in plain(name).split()):
                return Upload(path, table, source)
    raise DataRefusedError(
        f"The inbox holds {path.name}, and its name does not say which table it is.",
        f"Start the name with one of {', '.join(TABLES)}; or describe it under 'sources'.",
    )


def put_away(workspace: Workspace, paths: list[Path]) -> None:
    inbox = workspace / "inbox"
    for path in paths:
        target = inbox / DONE / f"{now():%Y%m%d-%H%M%S}" / path.relative_to(inbox)
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.rename(target)
