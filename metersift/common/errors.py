"""Expected failures. Each names its cause and remedy, and carries the command's exit status.

Whatever a message takes from a customer's data goes through `private`, and so do the words of a
library that was handed such data. The terminal shows them; logs, Prefect and alerts do not.
"""

import difflib
import re
from collections.abc import Iterable


class MetersiftError(Exception):
    exit_status = 1

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


class UsageError(MetersiftError):
    """A wrong option, setting or recipe."""

    exit_status = 2


class DataRefusedError(MetersiftError):
    """A file that cannot be read safely, or a delivery that fails its checks."""

    exit_status = 3


class TooFewLabelsError(MetersiftError):
    """The inspection outcomes cannot support a model yet."""


class TrackingError(MetersiftError):
    """MLflow could not be reached or written to. Trying again may help."""


def private(text: object) -> str:
    """The text between « and », the marks by which `without_private` finds it in any message."""
    return "«" + str(text).replace("»", '"') + "»"


def without_private(message: str) -> str:
    return re.sub("«[^»]*»?", "(not shown)", message)


def did_you_mean(word: str, choices: Iterable[str], are_private: bool = False) -> str:
    """The nearest choice as a question, or all of them where none is near."""
    known = sorted(choices)
    nearest = difflib.get_close_matches(word, known, n=1)
    if nearest:
        return f"Did you mean '{nearest[0]}'?"
    listed = ", ".join(known)
    return f"Choose from: {private(listed) if are_private else listed}."


def require_alone(option: str, **others: object) -> None:
    """Refuses any of the other options that is given, since `option` would ignore it."""
    if given := [f"--{name.replace('_', '-')}" for name, value in others.items() if value]:
        raise UsageError(f"--{option} does not go with {' or '.join(given)}.", "Leave one out.")


def is_disk_full(error: BaseException) -> bool:
    """Each library wraps it in an error of its own, but the system's words come through."""
    return any(words in str(error) for words in ("No space left", "disk is full", "quota exceeded"))


def disk_full() -> MetersiftError:
    return MetersiftError(
        "The disk is full. Stored data and published queues are unharmed.",
        "Free some space and run the command again.",
    )


def explained(error: Exception) -> Exception:
    """The error as an expected one, if its cause lies outside metersift."""
    if is_disk_full(error):
        return disk_full()
    if isinstance(error, OSError) and error.filename:
        return MetersiftError(
            f"{error.filename}: {error.strerror}.", "Check the path and its owner."
        )
    return error
