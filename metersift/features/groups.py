"""The feature groups that a recipe may name. A new one is a definition and a line in `GROUPS`."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from metersift.common.arrays import Array
from metersift.features import columns
from metersift.features.series import Aligned, against_peers, changes, level_and_shape


@dataclass(frozen=True)
class Group:
    """Features that are learned from, or left out, together.

    Attributes:
        statistics: Computes features from the monthly series.
        prefixes: Input columns whose names start with one of these are features.
        is_text: Those columns hold words, which `Attributes` encodes.
        when_absent: What stands in for such a column if later data lacks it. None if it cannot.
    """

    statistics: Callable[[Aligned], dict[str, Array]] | None = None
    prefixes: tuple[str, ...] = ()
    is_text: bool = False
    when_absent: float | str | None = None

    def columns_in(self, inputs: pd.DataFrame) -> list[str]:
        return columns.starting_with(inputs, *self.prefixes)


GROUPS = {
    "shape": Group(level_and_shape),
    "changes": Group(changes),
    "peers": Group(against_peers),
    "history": Group(prefixes=(columns.HISTORY,)),
    "events": Group(prefixes=(columns.EVENTS, "payment_rating")),
    "signals": Group(prefixes=(columns.SIGNAL,), when_absent=0.0),
    "inspections": Group(prefixes=(columns.INSPECTIONS,)),
    "neighbourhood": Group(prefixes=(columns.NEIGHBOURHOOD,)),
    "attributes": Group(
        prefixes=(columns.ATTRIBUTE, columns.METER_CODE), is_text=True, when_absent=""
    ),
    "own": Group(prefixes=(columns.OWN,)),
}


def stand_in_for(column: str) -> float | str | None:
    """The value of an input column that the data lacks, or None if a model cannot do without it."""
    owners = (group for group in GROUPS.values() if column.startswith(group.prefixes))
    return next((group.when_absent for group in owners), None)
