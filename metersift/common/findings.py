"""What a check found: a stable code, a sentence and the evidence."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["info", "warning", "critical"]
EXAMPLE_LINES = 5


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    message: str
    count: int = 0
    lines: tuple[int, ...] = ()

    def __str__(self) -> str:
        return f"[{self.code}] {self.message}{f' ({self.evidence})' if self.evidence else ''}"

    @property
    def evidence(self) -> str:
        if not self.lines:
            return ""
        rows = "1 row, line" if self.count == 1 else f"{self.count:,} rows, such as line"
        return f"{rows} {', '.join(map(str, self.lines))}"
