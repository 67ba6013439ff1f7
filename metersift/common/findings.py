"""What a check found: a stable code, a sentence, the evidence and the remedy."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["info", "warning", "critical"]
EXAMPLE_LINES = 5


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
    def evidence(self) -> str:
        if not self.lines:
            return f"{self.count:,} in all" if self.examples else ""
        rows = "1 row, line" if self.count == 1 else f"{self.count:,} rows, such as line"
        return f"{rows} {', '.join(map(str, self.lines))}"
