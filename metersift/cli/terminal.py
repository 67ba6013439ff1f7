"""What the commands print. Users' text is never taken for markup or for terminal codes."""

import logging
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.status import Status
from rich.table import Table
from rich.text import Text

_PLAIN_PROGRESS_SECONDS = 10
_STYLES = {"info": "", "warning": "yellow", "critical": "red"}


def _text(value: object, style: str = "") -> Text:
    return Text(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", " ", str(value)), style)


def say(message: object = "", severity: str = "info") -> None:
    Console(soft_wrap=True).print(_text(message, _STYLES[severity]))


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*headings, box=box.SIMPLE_HEAD, show_header=any(headings), pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*map(_text, row))
    console = Console()
    (console if console.is_terminal else Console(width=120)).print(table)


class _Reporter(logging.Handler):
    """Prints our log. Lesser records are progress: a spinner, or now and then a line in a pipe."""

    printed_from = logging.INFO

    def __init__(self, status: Status) -> None:
        super().__init__()
        self._status, self._last_shown = status, time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        text = _text(record.getMessage(), "yellow" if record.levelno >= logging.WARNING else "")
        console = self._status.console
        is_overdue = time.monotonic() - self._last_shown > _PLAIN_PROGRESS_SECONDS
        is_sign_of_life = is_overdue and record.levelno == logging.DEBUG and not console.is_terminal
        is_sign_of_life &= self.printed_from <= logging.INFO
        if record.levelno >= self.printed_from or is_sign_of_life:
            console.print(text)
            self._last_shown = time.monotonic()
        else:
            self._status.update(text)


def set_verbose(is_verbose: bool) -> None:
    _Reporter.printed_from = logging.DEBUG if is_verbose else logging.INFO


@contextmanager
def quiet_below(level: int) -> Iterator[None]:
    """Leaves lesser records to the spinner and the log file, unless `--verbose` asks for all."""
    usual = _Reporter.printed_from
    _Reporter.printed_from = usual if usual == logging.DEBUG else level
    try:
        yield
    finally:
        _Reporter.printed_from = usual


@contextmanager
def progress(first_words: str) -> Iterator[Callable[[], None]]:
    """Show our log. Prefect resets it when imported, so call what this yields after that."""
    log = logging.getLogger("metersift")
    with Console(stderr=True, soft_wrap=True).status(first_words) as status:
        reporter = _Reporter(status)

        def attach() -> None:
            log.setLevel(logging.DEBUG)
            log.propagate = False
            log.addHandler(reporter)

        attach()
        try:
            yield attach
        finally:
            log.removeHandler(reporter)
