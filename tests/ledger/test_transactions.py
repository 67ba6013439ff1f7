import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from metersift.common.errors import MetersiftError
from metersift.fieldwork.records import Order, Report, Subject
from metersift.ledger import frames
from metersift.ledger.schema import METADATA, REVISION, UNCOPIED
from tests.ledger.records import DAY, report, rows_of

A = Subject.of("A")


def test_the_revisions_make_the_tables_that_the_schema_declares(ledger):
    with ledger.snapshot() as connection:
        assert compare_metadata(MigrationContext.configure(connection), METADATA) == []
    assert ledger.revision() == REVISION


def test_a_record_comes_back_as_it_went_in(ledger):
    observed = {"note": "Ñandú's '; DROP %s 🔌", "meter_read": 0.1 + 0.2, "is_confirmed": False}
    report(ledger, "A", outcome="fraud", **observed)
    (visit,) = ledger.history(A).visits
    assert {name: getattr(visit, name) for name in observed} == observed
    assert (visit.inspected_on, visit.recovered_kwh) == (DAY, None)
    assert ledger.history(Subject.of(asset_id="A")).records == []


def test_a_nul_in_a_file_does_not_keep_its_report_out(ledger):
    report(ledger, "A\0", outcome="fraud", note="seal\0 cut")
    report(ledger, "A\0", recovered_kwh=5)
    (visit,) = ledger.history(Subject.of("A\0")).visits
    assert (visit.outcome, visit.recovered_kwh, visit.note) == ("fraud", 5, "seal\0 cut")


def test_each_change_appends_an_event_with_who_and_from_what(ledger):
    report(ledger, "A", by="ana", outcome="fraud", recovered_kwh=100)
    first = rows_of(ledger)["events"]
    report(ledger, "A", by="ana", outcome="fraud", recovered_kwh=100)
    report(ledger, "A", by="bo", recovered_kwh=250)

    assert rows_of(ledger)["events"][:3] == first
    events = frames.events(ledger)
    assert list(zip(events["by"], events["record"], strict=True)) == [
        *(("ana", record) for record in ("visits", "reports", "cases")),
        *(("bo", record) for record in ("visits", "reports")),
    ]
    (change,) = events.dropna(subset="changes").itertuples()
    assert json.loads(change.changes) == {"recovered_kwh": [100, 250]}
    assert (change.record_id, change.customer_id) == (ledger.history(A).visits[0].id, "A")


def test_a_change_that_fails_leaves_nothing(ledger):
    before = rows_of(ledger)

    def order_then_fail():
        with ledger.changing() as changes:
            for history in changes.histories([A]):
                history.add(Order(month=1, source="office"))
            for history in changes.histories([A]):
                history.add(Order(month=None, source="a secret tip"))

    with pytest.raises(MetersiftError, match="Nothing was changed") as raised:
        order_then_fail()
    assert "secret" not in str(raised.value)
    assert rows_of(ledger) == before


def test_writers_at_the_same_time_lose_nothing(ledger):
    def send(crew):
        for number in range(5):
            day = DAY + timedelta(number)
            report(ledger, "A", by=crew, day=day, outcome="clean", note=f"From {crew}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send, "wxyz"))
    history = ledger.history(A)
    assert (len(history.visits), len(history.all(Report))) == (5, 20)
    assert len({record.id for record in history.records}) == 25


def test_a_large_change_neither_shows_nor_stops_readers_until_it_is_committed(ledger):
    with ledger.changing() as changes:
        changes.connection.execute(UNCOPIED.insert(), [{"customer_id": "9" * 1000}] * 5000)
        assert not ledger.has_uncopied()
    assert ledger.has_uncopied()
