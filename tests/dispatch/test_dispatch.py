import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from metersift.common.months import Month
from metersift.dispatch.eligibility import first_of, hindrances, look_alike_flags
from metersift.dispatch.selection import (
    contenders,
    lottery_tickets,
    outlook,
    select,
    shortlist,
    valued,
)
from metersift.features import columns
from metersift.settings import load_settings
from tests.helpers import MONTH


def queue_settings(**changes):
    return load_settings().changed({"queue": changes}).queue


def candidates(settings, count=300, seed=0):
    rng = np.random.default_rng(seed)
    ids, probability = pd.Series([f"c{n}" for n in range(count)]), rng.beta(1, 8, count)
    return pd.DataFrame(
        {
            "customer_id": ids,
            "zone": rng.choice(["North", "South", "East"], count),
            "excluded_because": pd.Series(
                rng.choice(["inactive", *[None] * 9], count), dtype="str"
            ),
            "called_for": pd.Series(
                rng.choice(["tip", "relapse", *[None] * 20], count), dtype="str"
            ),
            "is_on_pilot_list": False,
            "ticket": lottery_tickets(ids, MONTH, settings.seed),
            **valued(probability, probability, rng.lognormal(7, 1, count), settings),
        }
    )


@hypothesis_settings(max_examples=12)
@given(st.integers(1, 120), st.integers(0, 30), st.sampled_from([0, 0.05, 0.5]), st.integers(0, 9))
def test_capacity_and_quotas_hold_however_customers_are_partitioned(capacity, quota, share, seed):
    settings = queue_settings(capacity=capacity, zone_quotas={"north": quota}, random_share=share)
    rows = candidates(settings, seed=seed)
    plan = select(rows, settings)
    assert len(plan.queue) == capacity
    assert (plan.queue["zone"] == "North").sum() <= quota
    assert (plan.queue["selected_as"] == "random").sum() == round(capacity * share)
    is_called = plan.queue["source"].isin(["tip", "relapse"])
    assert is_called.sum() <= capacity * settings.must_visit_share
    assert plan.queue.loc[~is_called, "excluded_because"].isna().all()
    assert not set(plan.queue["customer_id"]) & set(plan.reserve["customer_id"])
    folded = rows[:0]
    for start in range(0, len(rows), 100):
        folded = shortlist(
            pd.concat([folded, shortlist(rows[start : start + 100], settings)]), settings
        )
    for name, expected in vars(plan).items():
        pd.testing.assert_frame_equal(getattr(select(folded, settings), name), expected)


@pytest.mark.parametrize(
    ("rank_by", "order"), [("value", "c1 c0 c3 c2"), ("probability", "c0 c1 c3 c2")]
)
def test_a_huge_unlikely_customer_does_not_swamp_the_list(rank_by, order):
    settings = queue_settings(rank_by=rank_by, random_share=0)
    probability, kwh = np.array([0.6, 0.3, 0.005, 0.03]), np.array([1000, 9000, 1e8, 100])
    rows = candidates(settings, 4).assign(
        excluded_because=None, called_for=None, **valued(probability, probability, kwh, settings)
    )
    queue = select(rows, settings).queue.set_index("customer_id")
    assert " ".join(queue.index) == order
    assert queue.loc["c1", "expected_value"] == 0.3 * 9000 * 0.15 - 30


@hypothesis_settings(max_examples=10)
@given(st.integers(1, 20), st.sampled_from([0, 0.05, 1]), st.integers(0, 9))
def test_leaving_out_the_hopeless_changes_no_choice(capacity, share, seed):
    settings = queue_settings(capacity=capacity, random_share=share)
    rows = candidates(settings, seed=seed)
    fewer = contenders(rows, settings)
    assert len(fewer) < len(rows)
    pd.testing.assert_frame_equal(select(fewer, settings).listed, select(rows, settings).listed)
    pd.testing.assert_frame_equal(outlook(fewer, settings), outlook(rows, settings))


def test_the_random_share_changes_with_month_and_seed_only():
    ids = pd.Series([f"c{n}" for n in range(50)])
    tickets = lottery_tickets(ids, MONTH, 0)
    assert (lottery_tickets(ids[::-1], MONTH, 0) == tickets[::-1]).all()
    assert (lottery_tickets(ids, MONTH.shifted(1), 0) != tickets).all()
    assert (lottery_tickets(ids, MONTH, 1) != tickets).all()


def visits_of(*rows):
    visits = pd.DataFrame(rows, columns=["customer_id", "inspected_on", "outcome"])
    return visits.assign(inspected_on=pd.to_datetime(visits["inspected_on"]))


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
    reasons = hindrances(
        customers,
        visits,
        MONTH,
        revisit_after_months=6,
        held_back=pd.DataFrame(lists, columns=["list", "customer_id"]),
        skip_unvisited=True,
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
