"""What a crew is told of a stop. The reasons stay in the office: they would give its source away.

Every stop gets the same sentence, from its latest bill alone. A comparison with its past or its
peers is what the model goes by, so there is none.
"""

from typing import TYPE_CHECKING

import pandas as pd

from metersift.common.arrays import flags
from metersift.language import Language

if TYPE_CHECKING:
    from metersift.reports.queue.contents import QueueContents


def plain_facts(contents: "QueueContents", rows: pd.DataFrame) -> pd.Series:
    """For each row of a queue or its reserve. It is empty for a customer with no real bill."""
    return rows["customer_id"].map(contents.facts).astype("str").fillna("")


def facts_from(bills: pd.DataFrame, language: Language) -> dict[str, str]:
    """By customer id, the sentence of each one who has a real bill among these."""
    real = bills[~flags(bills, "is_estimated")]
    latest = real[real["period_end"] == real.groupby("customer_id")["period_end"].transform("max")]
    of_all_meters = latest.groupby("customer_id").agg(
        first=("period_start", "min"), last=("period_end", "max"), kwh=("kwh", "sum")
    )
    return {
        customer_id: language.say(
            "Latest real bill: {kwh} kWh in the {days} days to {day}.",
            kwh=language.number(kwh),
            days=(last - first).days,
            day=language.day(last),
        )
        for customer_id, first, last, kwh in of_all_meters.itertuples()
    }
