"""What a check found: a stable code, a sentence, the evidence and the remedy.

Each code is declared once, as a `Kind`, in this package's module for its subject. A check raises
it by calling the declaration with the values that its sentence and remedy name:

    yield deliveries.MONTH_OF_ZEROS(zeros=980, bills=1000, month=month)
"""

from dataclasses import dataclass, replace
from typing import Any, Literal

Severity = Literal["info", "warning", "critical"]
EXAMPLE_LINES = 5
CORRECT_THE_ROWS = "Correct these rows in the export."
_BAD_ROW, _LEFT_OUT = "Bad row: ", "Left out: "


@dataclass(frozen=True, order=True)
class Example:
    """A value that a finding is about. Line 0 is for one that is in no single row of a file."""

    sheet: str
    line: int
    value: str

    def __str__(self) -> str:
        if not self.line:
            return self.value
        place = f"sheet '{self.sheet}', row {self.line}" if self.sheet else f"line {self.line}"
        return f"{place}: {self.value}"


@dataclass(frozen=True)
class Finding:
    """As text it leaves out the examples, so that customers' data reaches no notification."""

    code: str
    severity: Severity
    message: str
    count: int = 0
    lines: tuple[int, ...] = ()
    remedy: str = ""
    examples: tuple[Example, ...] = ()

    def __str__(self) -> str:
        evidence = f"({self.evidence})" if self.evidence else ""
        return " ".join(filter(None, [f"[{self.code}]", self.message, evidence, self.remedy]))

    @property
    def reason(self) -> str:
        """Why a row was set aside, as `bad_row` or `left_out` was given it."""
        return self.message.removeprefix(_BAD_ROW).removeprefix(_LEFT_OUT).removesuffix(".")

    @property
    def evidence(self) -> str:
        if not self.lines:
            return f"{self.count:,} in all" if self.examples else ""
        rows = "1 row, line" if self.count == 1 else f"{self.count:,} rows, such as line"
        return f"{rows} {', '.join(map(str, self.lines))}"


@dataclass(frozen=True)
class Kind:
    """The declaration of a code. `sentence` and `remedy` are templates for `str.format`."""

    code: str
    severity: Severity
    sentence: str
    remedy: str = ""

    def __call__(self, **values: object) -> Finding:
        message, remedy = self.sentence.format(**values), self.remedy.format(**values)
        return Finding(self.code, self.severity, message, remedy=remedy)

    def variant(self, **changes: Any) -> "Kind":
        """The same code with another sentence, remedy or severity, for a case of its own."""
        return replace(self, **changes)


def bad_row(code: str, reason: str, remedy: str = CORRECT_THE_ROWS) -> Kind:
    """Declares a reason to quarantine a row."""
    return Kind(code, "warning", f"{_BAD_ROW}{reason}.", remedy)


def left_out(code: str, reason: str) -> Kind:
    """Declares a reason to filter a row out, as not being data."""
    return Kind(code, "info", f"{_LEFT_OUT}{reason}.")
