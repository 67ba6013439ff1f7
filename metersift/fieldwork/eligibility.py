"""Who is not to be visited, and what a crew should know before it knocks."""

import numpy as np
import pandas as pd

from metersift.common.arrays import days_of, flags, month_of, numbers, texts
from metersift.common.months import Month
from metersift.features import columns
from metersift.features.series import aligned
from metersift.language import message
from metersift.settings.sections import QueueSettings

EXCLUSIONS = {
    "no_readings": message("no usable readings"),
    "no_recent_reading": message("no recent real reading"),
    "too_little_history": message("too few months of readings"),
    "inactive": message("the account is inactive"),
    "do_not_visit": message("on the do-not-visit list"),
    "order_closed": message("already visited for this queue, or cancelled"),
    "pending_order": message("an inspection is already ordered"),
    "recent_visit": message("inspected recently"),
    "in_last_queue": message("still unvisited from the last queue"),
    "in_other_queue": message("already in another queue or campaign"),
    "no_location": message("no zone, address or coordinates"),
}
# Crews cannot be sent to these, but someone at a desk should look at the suspicious ones.
FOR_DESK_REVIEW = ("inactive", "do_not_visit", "no_location")
ORDER_LAPSES_MONTHS = 12
_QUIET_MONTHS = 3


def is_located(customers: pd.DataFrame) -> pd.Series:
    has_coordinates = ~np.isnan(numbers(customers, "latitude") + numbers(customers, "longitude"))
    return texts(customers, "zone").notna() | texts(customers, "address").notna() | has_coordinates


def reasons_not_to_visit(
    customers: pd.DataFrame,
    inspections: pd.DataFrame,
    month: Month,
    exclusions: pd.DataFrame,
    settings: QueueSettings,
    needs_location: bool,
) -> pd.DataFrame:
    """Whether each reason applies to each customer. `exclusions` holds ids by `list` name."""
    ids = customers["customer_id"]

    def listed(name: str) -> pd.Series:
        return exclusions.loc[exclusions["list"] == name, "customer_id"]

    age = pd.Series(month - month_of(days_of(inspections["inspected_on"])), inspections.index)
    is_order = inspections["outcome"] == "pending"
    # Crews work this queue next month. Of that month, only orders and last queue's visits count.
    is_leftover = inspections["customer_id"].isin(
        [*listed("last_queue"), *listed("other_last_queue")]
    )
    visits = inspections[(age >= 0) | ((age == -1) & (is_order | is_leftover))].assign(age=age)
    latest = visits.sort_values("inspected_on").drop_duplicates("customer_id", keep="last")
    ordered = latest[(latest["outcome"] == "pending") & (latest["age"] < ORDER_LAPSES_MONTHS)]
    reached = visits[~visits["outcome"].isin(["pending", "no_access"])]
    recent = reached[reached["age"].clip(lower=0) < settings.revisit_after_months]
    tried = visits.loc[visits["age"] <= 0, "customer_id"]
    applies = {
        "inactive": ~flags(customers, "is_active", default=True),
        # A list kept in a spreadsheet loses its leading zeros, and must spare people all the same.
        "do_not_visit": ids.str.lstrip("0").isin(listed("do_not_visit").str.lstrip("0")),
        "order_closed": ids.isin(listed("closed")),
        "pending_order": ids.isin(ordered["customer_id"]),
        "recent_visit": ids.isin(recent["customer_id"]),
        "in_last_queue": settings.skip_unvisited
        & ids.isin(listed("last_queue"))
        & ~ids.isin(tried),
        "in_other_queue": ids.isin(listed("other_queue"))
        | (ids.isin(listed("other_last_queue")) & ~ids.isin(tried)),
        "no_location": needs_location & ~is_located(customers),
    }
    return pd.DataFrame(applies, customers.index)


def first_of(conditions: pd.DataFrame) -> pd.Series:
    """The name of each row's first true column, or missing."""
    names = pd.Index([*conditions.columns, None], dtype="str")
    first = np.column_stack([conditions, np.ones(len(conditions), bool)]).argmax(axis=1)
    return pd.Series(names.take(first), conditions.index)


def look_alike_flags(inputs: pd.DataFrame) -> pd.Series:
    """For each row, the innocent cause of low use that its bills hint at, or missing."""
    series = aligned(inputs)
    recent, kwh = series.use[-_QUIET_MONTHS:], series.kwh[-_QUIET_MONTHS - 1 :]
    is_dead = (recent == 0).all(axis=0)
    is_frozen = (np.ptp(kwh, axis=0) < 1e-6) & (kwh[-1] >= 30)
    is_trickle = recent.mean(axis=0) < np.minimum(0.7, 0.15 * series.peer_use[-1])
    hints = {
        "solar": inputs[columns.EVENTS + "exports_last_year"].to_numpy() > 0,
        "stuck_meter": (is_dead & (series.use.max(axis=0) > 0.7)) | is_frozen,
        "empty_home": is_trickle,
    }
    return first_of(pd.DataFrame(hints, inputs.index))
