import pandas as pd
import pytest

from metersift.common.months import Month
from metersift.features import columns
from metersift.fieldwork.eligibility import first_of, look_alike_flags, reasons_not_to_visit
from metersift.settings import load_settings
from tests.helpers import MONTH
from tests.results.conftest import visits_of

REVISITS = {"revisit_after_months": 6, "skip_unvisited": True}


def test_each_exclusion_has_its_reason():
    expected = {
        "closed": "inactive",
        "00spared": "do_not_visit",
        "ordered": "pending_order",
        "order done long ago": "",
        "seen": "recent_visit",
        "nobody home": "",
        "left over": "in_last_queue",
        "left over and seen": "recent_visit",
        "seen next month": "",
        "nowhere": "no_location",
    }
    customers = pd.DataFrame({"customer_id": list(expected)})
    customers["is_active"] = customers["customer_id"] != "closed"
    customers["zone"] = pd.Series(["North"] * 9 + [None], dtype="str")
    visits = visits_of(
        ("ordered", "2025-06-20", "pending"),
        ("order done long ago", "2024-09-01", "pending"),
        ("order done long ago", "2024-11-30", "clean"),
        ("seen", "2024-12-01", "fault"),
        ("nobody home", "2025-05-03", "no_access"),
        ("left over and seen", "2025-06-02", "clean"),
        ("seen next month", "2025-06-02", "clean"),
    )
    lists = [
        ("do_not_visit", "spared"),
        *(("last_queue", n) for n in ("left over", "left over and seen", "nobody home")),
    ]
    reasons = reasons_not_to_visit(
        customers,
        visits,
        MONTH,
        exclusions=pd.DataFrame(lists, columns=["list", "customer_id"]),
        settings=load_settings().changed({"queue": REVISITS}).queue,
        needs_location=True,
    )
    assert dict(zip(expected, first_of(reasons).fillna(""), strict=True)) == expected


@pytest.fixture
def customer(training):
    """One typical customer's inputs, with this series against peers who rise 4 % halfway."""

    def inputs(before, after, **changes):
        typical, window = training.model.typical, columns.window_of(training.held_out.inputs)
        series = {columns.USE: (before, after), columns.PEER_USE: (10.0, 10.4)}
        values = {
            name: float(levels[at >= window - 6])
            for prefix, levels in series.items()
            for at, name in enumerate(columns.lags(prefix, window))
        }
        return pd.DataFrame([typical | values | {"cutoff_month": Month.parse("2025-09")} | changes])

    return inputs


def test_look_alikes_are_flagged(customer):
    rows = [
        customer(10, 0),
        customer(10, 0.2),
        customer(10, 4, events_exports_last_year=3),
        customer(10, 4),
    ]
    flags = look_alike_flags(pd.concat(rows, ignore_index=True)).fillna("").tolist()
    assert flags == ["stuck_meter", "empty_home", "solar", ""]
