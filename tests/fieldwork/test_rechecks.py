import numpy as np
import pandas as pd
import pytest

from metersift.common.months import Month
from metersift.fieldwork.rechecks import doubted_crews, lone_clean_visits, rechecks

NO_ORDERS = pd.DataFrame({"customer_id": [], "month": [], "source": [], "state": []})


def visits_of(frauds, queue=9, visits=50):
    """`frauds` is by crew. Each crew was promised 16.6, and its last visits are the likeliest."""
    rows = [
        (f"{queue}-{crew}-{n}", crew, "fraud" if n < found else "clean", probability)
        for crew, found in frauds.items()
        for n, probability in enumerate(np.linspace(0.164, 0.5, visits))
    ]
    made = pd.DataFrame(rows, columns=["customer_id", "crew", "outcome", "probability"])
    return made.assign(queue=queue, planned_crew="3", source="model", is_reached=True)


@pytest.mark.parametrize(
    ("frauds", "doubted"),
    [
        ({"1": 0, "2": 17, "3": 16}, ["1"]),
        ({"1": 0, "2": 17}, ["1"]),
        ({"1": 10, "2": 20, "3": 19}, []),
        ({"1": 2, "2": 3, "3": 2}, []),
        ({"1": 0, "2": 0}, []),
        ({"1": 0}, []),
        ({}, []),
    ],
    ids=["hides", "of two", "bad luck", "promises too high", "none found", "alone", "no visits"],
)
def test_a_crew_is_doubted_only_beside_the_others(frauds, doubted):
    assert doubted_crews(visits_of(frauds), 10).index.tolist() == doubted


def test_a_steady_shortfall_adds_up_and_an_old_one_is_forgotten():
    months = pd.concat(visits_of({"1": 7, "2": 17, "3": 17}, queue) for queue in range(6))
    months = months.reset_index(drop=True)
    assert [len(doubted_crews(months, month)) for month in (1, 6, 12)] == [0, 1, 0]
    assert doubted_crews(months, 6).loc["1"].tolist() == pytest.approx([42, 6 * 16.6])


def test_a_month_whose_promises_were_all_too_high_counts_against_no_crew():
    lean, rich = visits_of({"1": 2, "2": 2}, 8), visits_of({"3": 25, "4": 25}, 9)
    assert doubted_crews(pd.concat([lean, rich], ignore_index=True), 10).empty


@pytest.mark.parametrize(("crew", "number"), [("Crew 1", 1), ("Pérez", 3)])
def test_the_likeliest_clean_visits_are_repeated_once(crew, number):
    visits = visits_of({crew: 0, "2": 17, "4": 16})
    first = rechecks(visits, NO_ORDERS, 10)
    assert first["customer_id"].tolist() == [f"9-{crew}-{n}" for n in range(49, 44, -1)]
    assert set(first["not_for_crew"]) == {number}

    orders = first.assign(month=10, source="recheck", state="open")
    assert rechecks(visits, orders, 10).equals(first)
    later = rechecks(visits, orders, 11)
    assert later["customer_id"].tolist() == [f"9-{crew}-{n}" for n in range(44, 39, -1)]


@pytest.mark.parametrize(
    ("months_ago", "may_be_repeated"),
    [
        *(([0], False), ([1], True), ([5], True), ([6], False), ([3, -1], False)),
        # A second look gets no third, even once the first visit's rest is over.
        *(([5, 2], False), ([7, 3], False), ([8, 2], False)),
        # The first ordinary visit after the rest starts afresh.
        ([9, 2], True),
    ],
)
def test_a_second_look_comes_once_within_the_rest(months_ago, may_be_repeated):
    month = Month.parse("2025-06")
    days = pd.to_datetime([month.shifted(-each).first_day for each in months_ago])
    visits = pd.DataFrame({"customer_id": "a", "inspected_on": days, "outcome": "clean"})
    assert ("a" in lone_clean_visits(visits, month, rest_months=6).index) == may_be_repeated
