"""Calendar months as integers, so that they subtract, sort and index arrays."""

import re
from datetime import date
from typing import Self

from metersift.common.errors import UsageError

DAYS_A_MONTH = 365.25 / 12


class Month(int):
    """Months since January 1970, which is also NumPy's `datetime64[M]`."""

    @classmethod
    def parse(cls, text: str | int) -> Self:
        match = re.fullmatch(r"((?:19|20)\d\d)[-/]?(0?[1-9]|1[0-2])", str(text).strip())
        if not match:
            raise UsageError(f"'{text}' is not a month.", "Write it as YYYY-MM, like 2025-03.")
        return cls.of(date(int(match[1]), int(match[2]), 1))

    @classmethod
    def optional(cls, text: str | int | None) -> Self | None:
        """None for a parameter that was left empty."""
        return cls.parse(text) if text else None

    @classmethod
    def of(cls, day: date) -> Self:
        return cls((day.year - 1970) * 12 + day.month - 1)

    @property
    def first_day(self) -> date:
        years, month = divmod(int(self), 12)
        return date(1970 + years, month + 1, 1)

    def shifted(self, months: int) -> "Month":
        return Month(self + months)

    def through(self, last: "Month") -> list["Month"]:
        return [Month(index) for index in range(self, last + 1)]

    def __str__(self) -> str:
        return f"{self.first_day:%Y-%m}"

    __repr__ = __str__
