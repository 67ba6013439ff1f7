"""Cron, read by the parser that Prefect runs the schedule with."""

from datetime import datetime
from functools import cache
from importlib.metadata import distribution
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any

_PARSER_FILE = "prefect/_vendor/croniter/croniter.py"
_EXAMPLE = "such as '0 6 5 * *'"


@cache
def _croniter() -> Any:
    """Loaded as a file, since importing Prefect takes seconds and every command reads settings."""
    path = str(distribution("prefect").locate_file(_PARSER_FILE))
    spec = spec_from_file_location("prefects_croniter", path)
    if not (spec and spec.loader):
        raise ImportError(path)
    parser = module_from_spec(spec)
    spec.loader.exec_module(parser)
    return parser.croniter


def checked_cron(text: str) -> str:
    fields = text.upper().split()
    # The parser knows R for a random time, which Prefect refuses.
    if "R" in fields or not _croniter().is_valid(text):
        raise ValueError(f"it is not a cron schedule, {_EXAMPLE}")
    if len(fields) > 5 and not fields[5].isdigit():
        raise ValueError(f"Prefect takes seconds last, not first; write five fields, {_EXAMPLE}")
    try:
        next_time(text, datetime.now())
    except ValueError:
        raise ValueError("that day never comes") from None
    return text


def next_time(cron: str, after: datetime) -> datetime:
    """Like Prefect, it counts on the wall clock of the time that it is given."""
    wall_time = _croniter()(cron, after.replace(tzinfo=None)).get_next(datetime)
    return wall_time.replace(tzinfo=after.tzinfo)


def previous_time(cron: str, before: datetime) -> datetime:
    wall_time = _croniter()(cron, before.replace(tzinfo=None)).get_prev(datetime)
    return wall_time.replace(tzinfo=before.tzinfo)
