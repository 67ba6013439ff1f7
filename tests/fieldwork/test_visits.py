"""How reports become visits, and which order each visit answers."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metersift.common.months import Month
from metersift.fieldwork import orders, visits
from metersift.fieldwork.records import History, Order, Report, Subject

MAY = Month.parse("2025-05")


def june(day):
    return date(2025, 6, day)


def reported(*reports, ordered=()):
    history = History(Subject.of("A"))
    for order in ordered:
        orders.place(history, order)
    for number, report in enumerate(reports):
        visits.record(
            history, Report(**{"inspected_on": june(3), "through": str(number), **report})
        )
    return history


def outcomes(*reports):
    return [(each.inspected_on.day, each.outcome) for each in reported(*reports).visits]


def order(month=MAY, **others):
    return Order(month=month, source="model", revision=1, **{"selected_as": "ranked", **others})


FRAUD, CLEAN, NOBODY_IN = ({"outcome": each} for each in ("fraud", "clean", "no_access"))
LATER, SHEET = {"inspected_on": june(9)}, {"sheet_code": "may north"}


@pytest.mark.parametrize(
    ("reports", "expected"),
    [
        ([FRAUD, CLEAN], [(3, "unsettled")]),
        ([{"recovered_kwh": 5.0}], [(3, "unsettled")]),
        ([{"recovered_kwh": 5.0}, FRAUD], [(3, "fraud")]),
        ([FRAUD, NOBODY_IN], [(3, "fraud")]),
        ([FRAUD | {"through": "one file"}, CLEAN | {"through": "one file"}], [(3, "fraud")]),
        ([FRAUD, CLEAN, CLEAN | {"is_decision": True}], [(3, "clean")]),
        ([FRAUD, CLEAN | {"is_decision": True}, FRAUD | {"cost": 9.0}], [(3, "clean")]),
        ([FRAUD, CLEAN | {"is_decision": True}, {"outcome": "fault"}], [(3, "unsettled")]),
        ([CLEAN | {"known_on": june(20)}, FRAUD | {"known_on": june(5)}], [(3, "clean")]),
        ([FRAUD, FRAUD | LATER], [(3, "fraud"), (9, "fraud")]),
        ([FRAUD | SHEET, FRAUD | SHEET | LATER, FRAUD | SHEET], [(9, "fraud")]),
        ([NOBODY_IN | SHEET, FRAUD | SHEET | LATER], [(3, "no_access"), (9, "fraud")]),
        (
            [FRAUD | SHEET | {"crew": "1"}, CLEAN | SHEET | LATER | {"crew": "2"}],
            [(3, "fraud"), (9, "clean")],
        ),
    ],
)
def test_reports_merge_by_visit(reports, expected):
    assert outcomes(*reports) == expected


def test_an_old_copy_cannot_undo_a_correction():
    first, corrected = (FRAUD | {"recovered_kwh": kwh} for kwh in (100.0, 250.0))
    (visit,) = reported(first, corrected, first | {"note": "sent again"}).visits
    assert (visit.recovered_kwh, visit.note) == (250, "sent again")


@given(st.data())
def test_in_any_order_and_number_a_blank_never_erases(data):
    parts = [FRAUD | {"recovered_kwh": 7.0}, FRAUD | {"billed_amount": 3.0}, {"seals": "S1"}, FRAUD]
    again = data.draw(st.lists(st.sampled_from(parts), max_size=4))
    history = reported(*data.draw(st.permutations(parts + again)))
    (visit,) = history.visits
    assert (visit.outcome, visit.recovered_kwh, visit.billed_amount, visit.seals) == (
        "fraud",
        7,
        3,
        "S1",
    )
    assert len(history.all(Report)) == len(parts)


@pytest.mark.parametrize(
    "name", ["1", "Crew 1", "crew-01", "Cuadrilla nº 1", "EQUIPE 1", "1.0", "#1"]
)
def test_a_numbered_crew_is_one_however_it_is_written(name):
    assert visits.crew_key(name) == "1"
    assert visits.crew_key(name) not in map(visits.crew_key, ["10", "North 1", "1B"])


@pytest.mark.parametrize(
    ("day", "is_sent"), [(date(2025, 5, 31), False), (june(1), True), (date(2026, 6, 1), False)]
)
def test_an_order_sends_visits_from_the_next_month_for_a_year(day, is_sent):
    history = reported(FRAUD | {"inspected_on": day}, ordered=[sent := order()])
    assert (history.visits[0].order_id == sent.id, sent.state == "done") == (is_sent, is_sent)


def test_an_order_is_answered_by_the_first_visit_that_reaches_the_meter():
    last = CLEAN | {"inspected_on": june(20)}
    history = reported(FRAUD | LATER, NOBODY_IN, last, ordered=[sent := order()])
    assert [(v.order_id, v.is_answer) for v in history.visits] == [
        (sent.id, False),
        (sent.id, True),
        (None, False),
    ]


def test_a_report_answers_an_order_that_was_since_cancelled_and_no_later_one_takes_it():
    history = reported(ordered=[first := order()])
    orders.follow_queue(history, MAY, None, order(selected_as="reserve"))
    assert first.state == "cancelled"
    visit = visits.record(history, Report(inspected_on=june(3), outcome="fraud", through="1"))
    orders.follow_queue(history, MAY, None, order())
    assert visit.order_id == first.id
    assert [each.state for each in history.all(Order)] == ["done", "cancelled"]


def test_an_open_order_lapses_once_two_later_queues_are_out():
    history = reported(ordered=[sent := order()])
    states = []
    for months in (1, 2):
        orders.lapse(history, MAY + months)
        states.append(sent.state)
    assert states == ["open", "lapsed"]


def test_a_stop_that_joins_a_pilot_gets_a_new_order_and_one_that_only_stays_does_not():
    history = reported(ordered=[order(probability=0.3)])
    for entry in (order(probability=0.4, crew="2"), order(pilot_arm="model")):
        orders.follow_queue(history, MAY, None, entry)
    listed = [(o.probability, o.crew, o.pilot_arm, o.state) for o in history.all(Order)]
    assert listed == [(0.3, "2", None, "cancelled"), (None, None, "model", "open")]


def test_a_visit_settled_as_clean_loses_its_finding_and_keeps_its_cost():
    suspected = FRAUD | {"recovered_kwh": 900.0, "is_confirmed": False, "cost": 20.0}
    (visit,) = reported(suspected, CLEAN | {"is_decision": True}).visits
    assert (visit.recovered_kwh, visit.is_confirmed, visit.cost) == (None, None, 20)
