"""What keeps a file from being read. Problems are collected, so that one run names them all."""

import json
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from metersift.common.errors import DataRefusedError
from metersift.findings import Finding
from metersift.settings.sources import Source, setting
from metersift.sources.words import plain

_MOST_QUOTED = 8


@dataclass(frozen=True)
class Problem:
    """A critical finding, with what `setup` needs to ask the user about it.

    Attributes:
        column: The file's column that it is about, if any.
        option: The source's option that settles it, such as `decimal` or `columns.kwh`.
        values: The headers to choose from, or the values that need a meaning.
    """

    finding: Finding
    column: str = ""
    option: str = ""
    values: tuple[str, ...] = ()


class UnreadableFileError(DataRefusedError):
    """A file refused for its `problems`. If there are several, the message numbers them."""

    def __init__(
        self, problems: Sequence[Problem], header: Sequence[str] = (), file_name: str = ""
    ) -> None:
        self.problems, self.header, self.file_name = tuple(problems), tuple(header), file_name
        prefix = f"{file_name}: " if file_name else ""
        findings = [problem.finding for problem in problems]
        if len(problems) == 1:
            super().__init__(prefix + findings[0].message, findings[0].remedy)
        else:
            lines = [f"{n}. {each.message} {each.remedy}" for n, each in enumerate(findings, 1)]
            super().__init__("\n".join([f"{prefix}{len(problems)} things to settle.", *lines]))
        # Workers pickle an error by its arguments.
        self.args = (self.problems, self.header, file_name)


def quoted(values: Iterable[str]) -> str:
    """A few values for a message."""
    listed = [f"'{value[:40]}'" for value in values]
    more = f" and {len(listed) - _MOST_QUOTED:,} more" if len(listed) > _MOST_QUOTED else ""
    return ", ".join(listed[:_MOST_QUOTED]) + more


def column_option(ours: str, theirs: str) -> str:
    return f"--column {shlex.quote(f'{ours}={theirs}')}"


def ignore_option(source: Source, title: str) -> str:
    """The option replaces the source's list, so it repeats what is already ignored."""
    names = json.dumps([*source.ignore, title], ensure_ascii=False)
    return setting("ignore", names if source.ignore or title[0] in "[{" else title)


def meaning_option(title: str, value: str, meaning: str) -> str:
    name, word = (plain(text).replace(" ", "_") for text in (title, value))
    return setting(f"meanings.{name}.{word}", meaning)
