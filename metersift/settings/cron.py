"""When a cron schedule runs, as Prefect reads it, without the seconds that importing it takes."""

import re
from datetime import datetime

from cronsim import CronSim, CronSimError

_EXAMPLE = "such as '0 6 5 * *'"
_ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def checked_cron(text: str) -> str:
    """The text, if it is a schedule that will run. Otherwise raises ValueError."""
    try:
        next_time(text, datetime.now())
    except CronSimError as error:
        raise ValueError(f"it is not a cron schedule, {_EXAMPLE} ({error})") from None
    except StopIteration:
        raise ValueError("that day never comes") from None
    return text


def next_time(cron: str, after: datetime) -> datetime:
    """Like Prefect, it counts on the wall clock of the time that it is given."""
    times = CronSim(_for_cronsim(cron), after.replace(tzinfo=None))
    return next(times).replace(tzinfo=after.tzinfo)


def previous_time(cron: str, before: datetime) -> datetime:
    times = CronSim(_for_cronsim(cron), before.replace(tzinfo=None), reverse=True)
    return next(times).replace(tzinfo=before.tzinfo)


def _for_cronsim(cron: str) -> str:
    """Prefect's dialect in cronsim's, which is Debian's."""
    fields = _ALIASES.get(cron.lower(), cron).upper().split()
    if len(fields) not in (5, 6):
        raise CronSimError("Wrong number of fields")
    minute, hour, day, month, weekday, second = [*fields, "0"][:6]
    if not second.isdigit():
        raise ValueError(f"Prefect takes seconds last, not first; write five fields, {_EXAMPLE}")
    if "W" in day or re.search(r"\dL", weekday):
        raise CronSimError("Prefect knows no W, and writes the last Friday as L5")
    # A day runs if either field names it. Debian asks for both where one starts with a star.
    day, weekday = day.replace("*/", "1-31/"), weekday.replace("*/", "0-6/")
    return " ".join([second, minute, hour, day, month, re.sub(r"L(\d)", r"\1L", weekday)])
