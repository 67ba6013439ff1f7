"""Stopping dead at a chosen commit, as a kill would."""

from contextlib import contextmanager
from itertools import count
from pathlib import Path
from unittest.mock import patch

import sqlalchemy as sql

_FILE_CHANGES = ("replace", "rename", "unlink")


class Crash(BaseException):
    has_happened = False


@contextmanager
def crashing_at(step):
    """Stops before that move or removal of a file, or commit of the ledger, counted from 0."""
    steps, crash = count(), Crash()

    def count_step():
        # A dead process cleans nothing up, so every later change fails as well.
        if step is not None and next(steps) >= step:
            crash.has_happened = True
            raise crash

    def counted(change):
        def change_or_crash(path, *arguments, **options):
            if path.exists():
                count_step()
            return change(path, *arguments, **options)

        return change_or_crash

    def before_commit(connection):
        if connection.get_execution_options().get("writes"):
            count_step()

    changes = {name: counted(getattr(Path, name)) for name in _FILE_CHANGES}
    sql.event.listen(sql.Engine, "commit", before_commit)
    try:
        with patch.multiple(Path, **changes):
            yield crash
    except Crash:
        pass
    finally:
        sql.event.remove(sql.Engine, "commit", before_commit)
