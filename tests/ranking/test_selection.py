import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from metersift.ranking.selection import (
    Pilot,
    contenders,
    lottery_tickets,
    outlook,
    select,
    shortlist,
    valued,
)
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
            "is_second_look": np.arange(count) % 7 == 0,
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


def test_the_reserve_is_full_and_holds_no_second_look():
    settings = queue_settings(capacity=5, reserve=10, random_share=0)
    rows = candidates(settings)
    rows["is_second_look"] = rows["merit"] > rows["merit"].median()
    plan = select(shortlist(contenders(rows, settings), settings), settings)
    assert plan.queue["is_second_look"].all()
    assert list(plan.reserve["is_second_look"]) == [False] * 10


def test_a_second_look_in_a_pilots_arm_is_still_a_recheck():
    settings = queue_settings(capacity=60, random_share=0, must_visit_share=0)
    rows = candidates(settings)
    queue = select(rows, settings, Pilot(rows[["customer_id"]], MONTH)).queue
    in_an_arm = queue.dropna(subset="pilot_arm")
    sources = in_an_arm.groupby("is_second_look")["source"].agg(set)
    assert sources.to_dict() == {False: {"pilot"}, True: {"recheck"}}
