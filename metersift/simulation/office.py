"""What the simulated office records besides bills: events, and all that follows a visit."""

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, first_day_of
from metersift.common.months import Month
from metersift.simulation.billing import Billing

PRICE_PER_KWH = 0.15
CREWS = pd.Index(["Crew 1", "Crew 2", "Crew 3", "Crew 4"])
_BACK_BILLED = pd.Timedelta(days=365)


def costs_and_payments(
    outcome: Array, recovered_kwh: Array, rng: np.random.Generator
) -> pd.DataFrame:
    """Who went, what it cost, and what was billed and paid. Many pay only a part, or nothing."""
    count = len(outcome)
    billed = np.round(recovered_kwh * PRICE_PER_KWH, 2)
    usual_cost = np.select([outcome == "no_access", outcome == "fraud"], [15, 55], 28)
    return pd.DataFrame(
        {
            "crew": CREWS.take(rng.integers(0, len(CREWS), count)),
            "billed_amount": billed,
            "collected_amount": np.round(billed * rng.uniform(-0.3, 1.5, count).clip(0, 1), 2),
            "cost": np.round(usual_cost * rng.lognormal(0, 0.15, count), 2),
        }
    )


def case_files(visits: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Each found fraud, with the day that the office posts it and whether it changes the tariff."""
    columns = ["customer_id", "inspected_on", "recovered_kwh"]
    frauds = visits.loc[visits["outcome"] == "fraud", columns]
    delay, choice = rng.random((len(frauds), 2)).T
    return frauds.assign(
        known_on=frauds["inspected_on"] + (5 + 35 * delay).astype("timedelta64[D]"),
        is_made_prepaid=choice < 0.7,
    )


def reissued_bills(bills: pd.DataFrame, cases: pd.DataFrame) -> pd.DataFrame:
    """The bills of the theft's last year again, with the recovered energy spread over their days.

    `cases` also has `began_on`, the day that the theft began.
    """
    rows = bills[bills["direction"] == "import"].merge(cases, on="customer_id")
    since = np.maximum(rows["began_on"], rows["inspected_on"] - _BACK_BILLED)
    rows = rows[(rows["period_end"] > since) & (rows["period_end"] <= rows["inspected_on"])]
    rows = rows.sort_values("inspected_on", kind="stable")
    rows = rows.drop_duplicates(["customer_id", "period_end"])
    days = (rows["period_end"] - rows["period_start"]).dt.days
    share = days / days.groupby([rows["customer_id"], rows["inspected_on"]]).transform("sum")
    rows["kwh"] = (rows["kwh"].clip(lower=0) + share * rows["recovered_kwh"]).round()
    return rows[[*bills.columns, "known_on"]]


def changed_records(customers: pd.DataFrame, cases: pd.DataFrame) -> pd.DataFrame:
    """Most thieves are moved to a prepaid tariff, by a record that does not say since when."""
    moved = cases[cases["is_made_prepaid"]].groupby("customer_id", as_index=False)["known_on"].min()
    return customers.merge(moved, on="customer_id").assign(tariff="prepaid")


def draw_events(
    customer_ids: pd.Series,
    months: list[Month],
    is_stealing: Array,
    billing: Billing,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Tips, readers' codes, alarms and cut-offs. Each points at theft, and most are false.

    The draws do not depend on who steals, so a visit changes no event before it.
    """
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
