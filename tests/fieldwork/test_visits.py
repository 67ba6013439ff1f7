"""How reports become visits, and which order each visit answers."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metersift.common.months import Month
from metersift.fieldwork import moves, orders, visits
from metersift.fieldwork.records import Case, History, Order, Report, Subject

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
PHONE = {"version": 1, "crew": "1"}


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
        ([FRAUD | PHONE, FRAUD | SHEET | LATER], [(3, "fraud")]),
        ([FRAUD | SHEET, CLEAN | PHONE | LATER], [(9, "unsettled")]),
        ([FRAUD | SHEET, FRAUD | LATER | {"sheet_code": "printed again"}], [(9, "fraud")]),
        (
            [FRAUD | PHONE, CLEAN | SHEET | {"inspected_on": june(20)}],
            [(3, "fraud"), (20, "clean")],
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


@pytest.mark.parametrize(
    ("source", "report", "state"),
    [
        ("model", CLEAN, "cancelled"),
        ("model", NOBODY_IN, "open"),
        ("tip", CLEAN, "open"),
        ("model", CLEAN | {"inspected_on": date(2024, 6, 3)}, "open"),
    ],
)
def test_a_late_report_cancels_the_order_that_was_placed_for_want_of_it(source, report, state):
    later = Order(month=MAY + 1, source=source, revision=1)
    reported(report, ordered=[order(), later])
    assert later.state == state


VERSIONS = st.lists(
    st.tuples(st.sampled_from([None, "fraud", "clean", "no_access"]), st.integers(3, 5)),
    min_size=1,
    max_size=4,
)


@given(VERSIONS, st.randoms())
def test_a_phone_s_last_version_stands_in_any_order_and_however_often_it_comes(said, random):
    history = reported(ordered=[sent_by := order()])
    sent = [
        Report(through="phone", version=number, outcome=outcome, inspected_on=june(day))
        for number, (outcome, day) in enumerate(said, 1)
    ]
    for report in random.sample(sent * 2, 2 * len(sent)):
        visits.record_version(history, report)
    outcome, day = said[-1]
    stands = [(each.outcome, each.inspected_on.day, each.order_id) for each in history.visits]
    assert stands == ([(outcome, day, sent_by.id)] if outcome else [])
    assert len(history.all(Report)) == len(sent)


def test_two_phones_that_correct_one_report_differently_are_a_conflict():
    history = reported()
    for version, outcome in [(1, "fault"), (2, "fraud"), (2, "clean")]:
        report = Report(through="phone", version=version, outcome=outcome, inspected_on=june(3))
        visits.record_version(history, report)
    assert [each.outcome for each in history.visits] == ["unsettled"]
    assert [visits.settle(history, june(3), each) for each in ("clean", "fraud")] == [True, False]
    assert [each.outcome for each in history.visits] == ["clean"]


def test_a_sheet_soon_after_a_phone_s_report_is_a_new_visit_if_one_was_ordered():
    history = reported(CLEAN | PHONE, ordered=[order()])
    tip = orders.place(history, Order(month=MAY, source="office"))
    visits.record(history, Report(**FRAUD, **SHEET, **LATER, through="a workbook"))
    assert ([each.outcome for each in history.visits], tip.state) == (["clean", "fraud"], "done")


@pytest.mark.parametrize("rests_on_it", ["a notice", "the office's word"])
def test_a_corrected_date_does_not_double_a_visit_that_is_in_use(rests_on_it):
    history = reported(FRAUD | PHONE | {"through": "phone"})
    (visit,) = history.visits
    if rests_on_it == "a notice":
        history.add(Case(visit_id=visit.id, state="notified", notified_on=june(20)))
    else:
        confirmed = Report(inspected_on=june(3), is_confirmed=True, through="", is_decision=True)
        visits.record(history, confirmed)
    visits.record_version(history, Report(**FRAUD, **LATER, version=2, through="phone"))
    assert [(each.id, each.inspected_on) for each in history.visits] == [(visit.id, june(9))]


@pytest.mark.parametrize(
    "others", [[NOBODY_IN], [CLEAN, FRAUD | {"is_decision": True, "crew": None}]]
)
def test_of_two_crews_at_one_door_the_visit_is_that_of_the_one_whose_outcome_stands(others):
    (visit,) = reported(FRAUD | {"crew": "1"}, *({"crew": "2"} | each for each in others)).visits
    assert (visit.outcome, visit.crew) == ("fraud", "1")


def test_a_recheck_is_never_moved_to_the_crew_that_it_checks():
    history = reported(CLEAN | {"crew": "Crew 2"})
    recheck = orders.place(history, Order(month=MAY + 1, source="recheck", crew="1"))
    assert [moves.move(history, recheck, crew, 1, 1) for crew in "32"] == [True, False]
    assert recheck.crew == "3"


@pytest.mark.parametrize(
    ("waiting", "begun", "today", "day"),
    [([1, 2], [], [], 1), ([1, 3], [1, 2], [], 3), ([3], [1, 2], [2], 2), ([1], [1, 2], [], 1)],
)
def test_a_crew_goes_on_from_where_it_left_off(waiting, begun, today, day):
    assert moves.current_day(waiting, begun, today) == day
