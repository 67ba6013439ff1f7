"""Prices, and what each visit has billed and brought in, by its case where it has one."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from metersift.cases.life import overdue
from metersift.settings.sections import Price


def price_on(day: date, tariff: str, prices: Sequence[Price]) -> float | None:
    """The tariff's own latest price, or failing that the latest one for every tariff, or None."""
    in_force = [
        (price.tariff is not None, price.valid_from or date.min, price.per_kwh)
        for price in prices
        if (price.valid_from or date.min) <= day
        and (price.tariff is None or price.tariff.casefold() == tariff.casefold())
    ]
    return max(in_force)[-1] if in_force else None


def with_money(visits: pd.DataFrame, today: date) -> pd.DataFrame:
    """The ledger's visits, with each `..._amount` that results add up.

    A notice takes the place of an imported `billed_amount`, and a decision that of the notice.
    A notified case that the office dropped has billed no more than was collected.
    """
    owed, paid = visits["owed_amount"], visits["paid"].fillna(0)
    billed = owed.fillna(visits["billed_amount"])
    is_given_up = owed.notna() & (visits["dropped_by"] == "office")
    collected = visits["paid"].fillna(visits["collected_amount"])

    late = pd.Series(0.0, visits.index)
    left = owed - paid - visits["written_off"]
    for case in visits.assign(left=left)[visits["case_state"] == "notified"].itertuples():
        due_on = case.due_on.date()
        late[case.Index] = overdue(case.owed_amount, case.left, due_on, case.instalments, today)
    return visits.assign(
        billed_amount=billed.mask(is_given_up, np.minimum(billed, paid)),
        collected_amount=collected.mask(owed.notna(), paid),
        notified_amount=visits["notified_amount"].fillna(0),
        under_appeal_amount=owed.where(visits["case_state"] == "appealed", 0),
        overdue_amount=late,
        written_off_amount=visits["written_off"].fillna(0),
    )
