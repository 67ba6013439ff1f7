"""All that the director's page shows of some months."""

from dataclasses import dataclass

import pandas as pd

from metersift.common.months import Month
from metersift.fieldwork.relapses import RELAPSES
from metersift.results.pilot import Verdict


@dataclass(frozen=True)
class Results:
    """The visits made from `first` to `last`.

    The three tables come from the modules of their names. `visit_cost` is what a visit with no
    recorded cost is taken to cost. `loss_trend` needs a balance of the network.
    """

    first: Month
    last: Month
    tallies: pd.DataFrame
    use_after: pd.DataFrame
    fairness: pd.DataFrame
    visit_cost: float
    pilot: Verdict | None
    loss_trend: pd.DataFrame | None

    @property
    def total(self) -> pd.Series:
        return self.tallies.iloc[0]

    @property
    def open_relapses(self) -> pd.DataFrame:
        """Those that no later visit has looked into, the largest first."""
        visits = self.use_after
        is_open = (visits["outcome"] == "fraud") & visits["is_latest"]
        relapsed = visits[is_open & visits["course"].isin(RELAPSES)]
        return relapsed.sort_values("after_kwh", ascending=False)
