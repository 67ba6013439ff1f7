"""A simulated utility whose last months are played one at a time, with visits that you choose."""

import pandas as pd

from metersift.common.months import Month
from metersift.simulation.utility import Utility

# The column that says when a row reaches the export, unless it has a `known_on`.
_DATED_BY = {
    "readings": "period_end",
    "supply": "period_end",
    "inspections": "inspected_on",
    "events": "occurred_on",
}
_LONG_AGO = pd.Timestamp("1970-01-01")


class Playthrough:
    """`month` is the latest one that has been exported. It starts `to_play` before `last`."""

    def __init__(self, customers: int, months: int, last: Month, seed: int, to_play: int) -> None:
        span = last.shifted(-months).through(last)
        self.month = last.shifted(-to_play)
        self.utility = Utility(customers, span, seed)
        self._visits = self.utility.past_inspections(span[:-to_play])

    def history(self) -> dict[str, pd.DataFrame]:
        """The first export: all that is known by the end of `month`."""
        return self._exported(_LONG_AGO)

    def next_month(self, visited: pd.Series) -> dict[str, pd.DataFrame]:
        """Send crews to these customers, and export what the month has added."""
        self.month = self.month.shifted(1)
        outcomes = self.utility.visit(visited, self.month)
        self._visits = pd.concat([self._visits, outcomes], ignore_index=True)
        return self._exported(pd.Timestamp(self.month.first_day))

    def largest_falls(self, count: int) -> pd.DataFrame:
        """A list as a utility makes one unaided: the customers whose use has fallen most."""
        bills = self.history()["readings"].query("direction == 'import' and known_on.isna()")
        is_recent = bills["period_end"] >= pd.Timestamp(self.month.shifted(-3).first_day)
        recent, before = (
            bills[rows].groupby("customer_id")["kwh"].mean() for rows in (is_recent, ~is_recent)
        )
        ids = (recent / before.clip(lower=1)).nsmallest(count).index
        return pd.DataFrame({"customer_id": ids, "rank": range(1, len(ids) + 1)})

    def _exported(self, since: pd.Timestamp) -> dict[str, pd.DataFrame]:
        until, exported = pd.Timestamp(self.month.shifted(1).first_day), {}
        for name, rows in self.utility.tables(self._visits, back_billing=True).items():
            day = rows[_DATED_BY[name]] if name in _DATED_BY else pd.Series(_LONG_AGO, rows.index)
            day = rows["known_on"].fillna(day) if "known_on" in rows else day
            exported[name] = rows[(day >= since) & (day < until)]
        return {name: rows for name, rows in exported.items() if len(rows)}
