"""Formats 1 and 2 logged customers' ids and examples of their rows, which `erase` then replaced.

Nothing of the kind is logged now, and nothing replaced. So the old logs and messages go.
"""

import sqlite3
from contextlib import closing

from metersift.store.workspace import Workspace

# The runs stay, with their names, times and states.
_STATEMENTS = {
    "log": "DELETE FROM log",
    "artifact": "DELETE FROM artifact",
    "artifact_collection": "DELETE FROM artifact_collection",
    "events": "DELETE FROM events",
    "event_resources": "DELETE FROM event_resources",
    "flow_run_state": "UPDATE flow_run_state SET message = NULL",
    "task_run_state": "UPDATE task_run_state SET message = NULL",
    "flow_run": "UPDATE flow_run SET parameters = json_remove(parameters, '$.where') "
    "WHERE state_type != 'SCHEDULED'",
}


def forget_old_logs(workspace: Workspace) -> None:
    for path in (workspace / "logs").glob("*.log*"):
        path.unlink()
    if not (path := workspace / "prefect" / "prefect.db").exists():
        return
    with closing(sqlite3.connect(path, timeout=60)) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        with database:
            for table in tables.intersection(_STATEMENTS):
                database.execute(_STATEMENTS[table])
        database.execute("VACUUM")
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
