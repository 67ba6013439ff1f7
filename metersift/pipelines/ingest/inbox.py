"""Which of the inbox's files are ready, and which table each one is."""

import time
from collections.abc import Mapping
from pathlib import Path

from metersift.common.errors import DataRefusedError, MetersiftError
from metersift.pipelines.job import Job, log
from metersift.settings.sources import Source, Upload, source_for
from metersift.sources.words import plain
from metersift.store.inbox import FileState, open_for_writing, waiting_files
from metersift.tables import DECLARATIONS, TABLES

_PAUSE_SECONDS = 0.2


def settled_files(job: Job) -> list[Path]:
    """The waiting files, oldest first, once none is being written.

    They are taken all or none, since a month may come as several files.
    """
    limits = job.settings.ingest
    started = time.monotonic()
    seen: dict[Path, tuple[FileState | None, float]] = {}
    while paths := waiting_files(job.workspace):
        now, busy = time.monotonic(), []
        for path in paths:
            state = FileState.of(path)
            if path not in seen or seen[path][0] != state:
                seen[path] = (state, now)
            # A file server's clock may run ahead of ours, so what we watched counts as well.
            quiet_seconds = max(now - seen[path][1], state.age_seconds if state else 0)
            if quiet_seconds < limits.settle_seconds:
                busy.append(path)
        if not (busy := busy or open_for_writing(paths)):
            return paths
        if now - started > limits.settle_seconds + limits.copy_wait_seconds:
            raise still_being_written(busy[0])
        log.debug("Waiting for %s to be copied", busy[0].name)
        time.sleep(_PAUSE_SECONDS)
    return []


def still_being_written(path: Path) -> MetersiftError:
    return MetersiftError(
        f"{path.name} is still being written, so nothing was stored.",
        "Run again when the copy has ended.",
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
