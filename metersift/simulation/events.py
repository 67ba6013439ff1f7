"""Tips, readers' codes, alarms and cut-offs. Each points at theft, and most are false."""

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, first_day_of
from metersift.common.months import Month
from metersift.simulation.billing import Billing


def draw_events(
    customer_ids: pd.Series,
    months: list[Month],
    is_stealing: Array,
    billing: Billing,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The draws do not depend on who steals, so a visit changes no event before it."""
    has_just_begun = np.diff(is_stealing.astype(int), axis=1, prepend=is_stealing[:, :1]) > 0
    monthly_chances = {
        "tip": np.where(is_stealing, 0.006, 0.0006),
        "broken seal": np.where(is_stealing, 0.004, 0.0003),
        "cover opened": np.select([billing.is_meter_changed, has_just_begun], [0.2, 0.1], 0.0003),
        "cut off": np.where(billing.rating <= 2, 0.02, 0.0003),
    }
    starts = first_day_of(np.array(months))
    is_connected = billing.days_connected() > 0
    events = []
    for kind, chance in monthly_chances.items():
        customer, month = np.nonzero(is_connected & (rng.random(chance.shape) < chance))
        day = starts[month] + rng.integers(0, 28, chance.shape, dtype=np.int8)[customer, month]
        rows = {
            "customer_id": customer_ids.array.take(customer),
            "occurred_on": day.astype("datetime64[D]"),
            "kind": kind,
        }
        events.append(pd.DataFrame(rows))
    return pd.concat(events).sort_values("occurred_on", kind="stable", ignore_index=True)
