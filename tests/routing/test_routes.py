from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metersift.common.errors import UsageError
from metersift.common.geography import km_from
from metersift.ranking.selection import Plan
from metersift.routing import tours
from metersift.routing.places import address_parts, zone_names
from metersift.routing.routes import ROUTE, with_routes
from metersift.settings import load_settings
from metersift.settings.sections import FieldSettings
from tests.reports.queues import DEPOT, NO_CREWS, TWO_CREWS, plan_of

COLUMNS = ["zone", "address", "latitude", "longitude"]


def places(rows):
    frame = pd.DataFrame(rows, columns=COLUMNS)
    frame = frame.astype({"zone": "str", "address": "str", "latitude": float, "longitude": float})
    return frame.assign(customer_id=frame.index.astype("str"))


def routed(queue, reserve=(), crews=1, visits_per_day=3):
    field = FieldSettings(crews=crews, visits_per_day=visits_per_day, depot=DEPOT)
    return with_routes(Plan(places(queue), places(reserve), places([])), field, seed=0)


def days_of(plan, column):
    return plan.queue.sort_values(ROUTE).groupby(["crew", "day"])[column].agg(list).tolist()


@given(st.integers(1, 12), st.integers(0, 12), st.integers(0, 8), st.integers(0, 5))
@settings(max_examples=15)
def test_replanning_keeps_each_stop_s_day_and_overfills_none(planned, dropped, added, visited):
    rng = np.random.default_rng(planned)
    spots = [("Z", None, *(DEPOT + rng.normal(0, 0.02, 2))) for _ in range(planned + added)]
    everyone, field = places(spots), FieldSettings(crews=2, visits_per_day=3, depot=DEPOT)
    first = with_routes(Plan(everyone[:planned], places([]), places([])), field, 0).queue
    earlier = first[["customer_id", *ROUTE]].assign(is_open=first.index >= visited)
    gone = first.index[: min(visited + dropped, planned)]
    if len(left := everyone.drop(gone)):
        second = with_routes(Plan(left, places([]), places([])), field, 0, earlier).queue
        stayed = first.index.difference(gone)
        assert second.loc[stayed, ["crew", "day"]].equals(first.loc[stayed, ["crew", "day"]])
        for day, stops in second.groupby(["crew", "day"]):
            assert sorted(stops["stop"]) == list(range(1, len(stops) + 1))[:3]
            is_begun = day in set(map(tuple, first[:visited][["crew", "day"]].to_numpy()))
            assert not (is_begun and len(stops.index.difference(stayed)))


any_place = st.tuples(
    st.sampled_from(["West", "WEST", "East", None]),
    st.sampled_from(["3 Elm Street", "Elm Street", "Mitre 12", "7", "", None]),
    st.sampled_from([-31.4, -31.41, -31.5, 0, 95, None]),
    st.sampled_from([-64.2, -64.3, 0, None]),
)


@settings(max_examples=15)
@given(
    st.lists(any_place, min_size=1, max_size=14),
    st.lists(any_place, max_size=3),
    st.integers(1, 5),
    st.integers(1, 6),
)
def test_every_visit_gets_one_turn_and_no_day_overflows(queue, reserve, crews, visits_per_day):
    plan = routed(queue, reserve, crews, visits_per_day)
    pd.testing.assert_frame_equal(plan.queue.drop(columns=ROUTE), places(queue))
    days = days_of(plan, "stop")
    assert all(stops == list(range(1, len(stops) + 1)) for stops in days)
    assert sum(map(len, days)) == len(queue)
    assert max(map(len, days)) <= visits_per_day
    assert len(days) <= -(-len(queue) // visits_per_day) + 1
    days_a_crew = plan.queue.groupby("crew")["day"].nunique()
    assert len(days_a_crew) == min(crews, len(days))
    assert days_a_crew.max() - days_a_crew.min() <= 1
    near = plan.reserve[["near_crew", "near_day"]].dropna().itertuples(index=False)
    assert set(near) <= set(plan.queue[["crew", "day"]].itertuples(index=False))


def test_two_days_are_as_short_as_any_that_exist():
    points = np.random.default_rng(1).uniform(-9, 9, (6, 2))
    every_plan = (np.reshape(order, (2, 3)) for order in permutations(range(6)))

    def km(days):
        return sum(tours.tour_km(points[day]) for day in days)

    assert km(tours.short_tours(points, 3, seed=0)) == pytest.approx(min(map(km, every_plan)))


def test_a_list_cut_into_districts_needs_no_more_days(monkeypatch):
    monkeypatch.setattr(tours, "_DISTRICT_STOPS", 12)
    found = tours.short_tours(np.random.default_rng(0).normal(size=(53, 2)), 5, seed=0)
    assert len(found) == 11
    assert sorted(np.concatenate(found)) == list(range(53))


def test_routes_do_not_depend_on_rank_or_on_who_is_random():
    plan = plan_of(30)
    reranked = plan.queue[::-1].reset_index(drop=True).assign(rank=range(30), selected_as="random")
    first, second = (
        with_routes(each, TWO_CREWS, seed=3) for each in (plan, replace(plan, queue=reranked))
    )
    assert days_of(first, "customer_id") == days_of(second, "customer_id")


def test_without_coordinates_visits_go_by_zone_street_and_house_number():
    west = ["100 Elm Street", "2 Oak Street", "9 ELM STREET", "Mitre 30", "Mitre 4", "Mítre 12"]
    plan = routed(
        [
            (zone, address, None, None)
            for zone, address in zip(["West", "WEST"] * 3, west, strict=True)
        ]
        + [("East", "5 Oak Street", 0, 0)],
        [("west", "7 Oak Street", None, None), ("Elsewhere", None, None, None)],
    )
    assert days_of(plan, "address") == [
        ["5 Oak Street", "9 ELM STREET", "100 Elm Street"],
        ["Mitre 4", "Mítre 12", "Mitre 30"],
        ["2 Oak Street"],
    ]
    assert plan.reserve["near_day"].tolist() == [3, pd.NA]


def test_a_visit_or_reserve_entry_joins_the_route_that_passes_by():
    north = [("A", f"{n} Elm Street", -31.3, -64.2 + n / 1000) for n in (1, 2)]
    south = [("A", f"{n} Oak Street", -31.5, -64.2 + n / 1000) for n in (1, 2)]
    unplaced = [("A", "9 Oak Street", None, None), ("A", "9 Elm Street", None, None)]
    reserve = [("B", None, -31.49, -64.2), ("A", "5 Elm Street", None, None)]
    plan = routed(north + south + unplaced, reserve, crews=2)
    assert plan.queue["crew"].tolist() == [1, 1, 2, 2, 2, 1]
    assert plan.reserve["near_crew"].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("address", "street", "number"),
    [
        ("12B Elm Street, flat 3", "elm street", 12),
        ("12 Street 9", "street 9", 12),
        ("Av. Colón 1540 piso 3", "av. colon", 1540),
        ("25 de Mayo 340", "25 de mayo", 340),
        ("Av. 9 de Julio 1200", "av. 9 de julio", 1200),
        ("Calle 9 340", "calle 9", 340),
        ("Rua São João, nº 77", "rua sao joao", 77),
    ],
)
def test_an_address_gives_its_street_and_number(address, street, number):
    parts = address_parts(pd.DataFrame({"address": [address]})).iloc[0]
    assert (parts["street"], parts["number"]) == (street, number)


def test_a_zone_has_one_name_however_it_is_typed():
    names = zone_names(pd.Series(["WEST", "west ", "West", "NW", " "]))
    assert names.fillna("none").tolist() == ["West", "West", "West", "NW", "none"]


def test_distances_are_in_kilometres_also_across_the_date_line():
    assert km_from((60, 179.5), [61], [-179.5])[0] == pytest.approx([55.6, 111.2], abs=0.1)


def test_no_crews_means_no_routes_and_half_the_settings_are_refused():
    plan = plan_of(5)
    assert with_routes(plan, NO_CREWS, seed=0) is plan
    with pytest.raises(UsageError, match=r"also need field\.visits_per_day and field\.depot"):
        load_settings(None, ["field.crews=2"])


@given(st.integers(1, 14), st.integers(2, 3), st.integers(0, 14), st.booleans())
@settings(max_examples=20)
def test_a_recheck_never_goes_to_the_crew_that_it_checks(visits, crews, rechecks, is_replanned):
    rng = np.random.default_rng(visits)
    queue = places([("Z", None, *(DEPOT + rng.normal(0, 0.02, 2))) for _ in range(visits)])
    field, nobody = FieldSettings(crews=crews, visits_per_day=3, depot=DEPOT), places([])
    usual = with_routes(Plan(queue, nobody, nobody), field, 0).queue
    queue["not_for_crew"] = np.where(queue.index < rechecks, 1, np.nan)
    earlier = usual[rechecks:].assign(is_open=True) if is_replanned else None
    stops = with_routes(Plan(queue, nobody, nobody), field, 0, earlier).queue
    assert 1 not in set(stops["crew"][:rechecks])
    assert not stops.duplicated(ROUTE).any()
    assert stops["stop"].max() <= 3
    if not is_replanned:
        assert stops["stop"].equals(usual["stop"]), "A detour would give the recheck away."
