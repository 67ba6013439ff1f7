"""Who bears the visits: each group's share of customers visited, and of visits for nothing."""

from collections.abc import Sequence

import pandas as pd

from metersift.common.arrays import texts
from metersift.fieldwork.visits import OVERTURNED
from metersift.results.period import NONE, one_spelling, rate_columns

# A group is noted when it takes at least this many times the others' visits for each finding.
FAR_MORE = 1.5
_COUNTS = ["customers", "visited", "reached", "found_nothing"]


def group_counts(customers: pd.DataFrame, visits: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Counts for some customers, one record each, which add up across partitions."""
    ids = customers["customer_id"]

    def number_of(rows: pd.DataFrame) -> pd.Series:
        return ids.map(rows["customer_id"].value_counts()).fillna(0).astype(int)

    counts = pd.DataFrame(
        {
            "customers": 1,
            "visited": number_of(visits).clip(upper=1),
            "reached": number_of(visits[visits["is_reached"]]),
            "found_nothing": number_of(visits[visits["outcome"].isin(["clean", OVERTURNED])]),
        }
    )
    tagged = [counts.assign(by=name, group=texts(customers, name).fillna(NONE)) for name in by]
    rows = pd.concat(tagged or [counts[:0].assign(by="", group="")])
    return rows.groupby(["by", "group"], as_index=False, sort=False).sum()


def fairness(counts: pd.DataFrame) -> pd.DataFrame:
    """A row for each `group` of each column, named in `by`, from all partitions' counts."""
    group = one_spelling(counts["group"])
    own = counts.groupby(["by", group])[_COUNTS].sum()
    rest = own.groupby("by").transform("sum") - own
    own, rest = _with_shares(own), _with_shares(rest)

    is_visited_more = own["visited_share_low"] > rest["visited_share_high"]
    finds_less = own["found_nothing_share_low"] > rest["found_nothing_share_high"]
    findings_a_visit = 1 - own["found_nothing_share"]
    is_far_less = FAR_MORE * findings_a_visit <= 1 - rest["found_nothing_share"]
    return own.assign(
        others_visited_share=rest["visited_share"],
        others_found_nothing_share=rest["found_nothing_share"],
        is_overvisited=is_visited_more & finds_less & is_far_less,
    ).reset_index()


def _with_shares(counts: pd.DataFrame) -> pd.DataFrame:
    return counts.assign(
        **rate_columns("visited_share", counts["visited"], counts["customers"]),
        **rate_columns("found_nothing_share", counts["found_nothing"], counts["reached"]),
    )
