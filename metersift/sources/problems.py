"""What keeps a file from being read. Problems are collected, so that one run names them all."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from metersift.common.errors import DataRefusedError

_MOST_QUOTED = 8


@dataclass(frozen=True)
class Problem:
    """One thing to settle.

    Attributes:
        column: The file's column that it is about, if any.
        option: The source's option that settles it, such as `decimal` or `columns.kwh`.
        values: The headers to choose from, or the values that need a meaning.
    """

    code: str
    cause: str
    remedy: str
    column: str = ""
    option: str = ""
    values: tuple[str, ...] = ()


class UnreadableFileError(DataRefusedError):
    """A file refused for its `problems`. One reads as any error does; several are numbered."""

    def __init__(
        self, problems: Sequence[Problem], header: Sequence[str] = (), file_name: str = ""
    ) -> None:
        self.problems, self.header = tuple(problems), tuple(header)
        prefix = f"{file_name}: " if file_name else ""
        if len(problems) == 1:
            super().__init__(prefix + problems[0].cause, problems[0].remedy)
        else:
            lines = [f"{n}. {each.cause} {each.remedy}" for n, each in enumerate(problems, 1)]
            super().__init__("\n".join([f"{prefix}{len(problems)} things to settle.", *lines]))
        # Workers pickle an error by its arguments.
        self.args = (self.problems, self.header, file_name)


def quoted(values: Iterable[str]) -> str:
    """A few values for a message."""
    listed = [f"'{value[:40]}'" for value in values]
    more = f" and {len(listed) - _MOST_QUOTED:,} more" if len(listed) > _MOST_QUOTED else ""
    return ", ".join(listed[:_MOST_QUOTED]) + more
