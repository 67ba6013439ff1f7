"""Field work through the pipelines: what crews report is kept, and history does not change."""

from datetime import date

import openpyxl
import pandas as pd
import pytest

from metersift.common.errors import UsageError
from metersift.fieldwork.campaigns import Campaign
from metersift.fieldwork.records import Subject
from metersift.ledger import frames
from metersift.pipelines.export import export
from metersift.pipelines.field.orders import cancel_order, order_visit
from metersift.pipelines.field.visits import record_visit, visits_made
from metersift.pipelines.ingest.pipeline import ingest_files
from metersift.pipelines.ingest.withdrawal import withdraw_delivery
from metersift.pipelines.job import reading, writing
from metersift.pipelines.monthly import run_monthly
from metersift.pipelines.queue.pipeline import publish_queue, reproduce_queue
from metersift.pipelines.status import status_of
from metersift.pipelines.train.examples import labelled_visits
from metersift.settings.sources import Upload
from metersift.store import queues
from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH, contents, queue_file, queue_of

DAY = date(2025, 6, 4)
CREWS = {"field": {"crews": 2, "visits_per_day": 12, "depot": [-31.4, -64.2]}}


def report(job, ids, outcome="fraud", day=DAY, **columns):
    rows = pd.DataFrame(
        {"customer_id": list(ids), "inspected_on": day, "outcome": outcome, **columns}
    )
    return helpers.ingest(job, {"inspections": rows})


def orders_of(job, month=MONTH):
    rows = frames.orders(job.ledger).query("month == @month and selected_as != 'reserve'")
    return rows.set_index("customer_id")


def new_visits(job):
    return visits_made(job, NEXT_MONTH.first_day)


def labels(job):
    rows = labelled_visits(job.dataset, None, job.settings)
    return rows[rows["inspected_on"] >= "2025-06"].set_index("customer_id")["outcome"].to_dict()


def test_scoring_a_past_month_again_changes_no_order_or_visit(job, tables):
    report(job, queue_of(job.workspace)["customer_id"][:40])
    helpers.ingest(job, {"readings": helpers.delivered(tables, NEXT_MONTH, NEXT_MONTH)["readings"]})
    publish_queue(job, NEXT_MONTH)
    before = frames.orders(job.ledger), visits_made(job)
    job.settings = job.settings.changed({"queue": {"rank_by": "probability", "seed": 5}})
    again = publish_queue(job, MONTH)
    assert again.changes.left
    assert "orders_unchanged" in [each.code for each in again.findings]
    pd.testing.assert_frame_equal(frames.orders(job.ledger), before[0])
    pd.testing.assert_frame_equal(visits_made(job), before[1])


def test_run_leaves_a_begun_month_and_score_replaces_only_open_orders(job):
    job.settings = job.settings.changed(CREWS)
    publish_queue(job, MONTH)
    planned = orders_of(job)
    assert len(planned) == 60
    done = planned.sort_values(["day", "crew", "stop"]).index[:20]
    report(job, done, ["fraud", "clean", "no_access", "clean"] * 5)
    published = contents(job.workspace / "queue")
    assert run_monthly(job, MONTH)[0].revision == 2
    assert contents(job.workspace / "queue") == published

    cancelled = planned.index.difference(done)[0]
    cancel_order(job, int(planned.loc[cancelled, "order_id"]), "a dog")
    job.settings = job.settings.changed({"queue": {"rank_by": "probability"}})
    changes = publish_queue(job, MONTH).changes
    routes = pd.read_csv(queue_file(job.workspace, "routes.csv"), dtype={"customer_id": str})
    routes = routes.set_index("customer_id")
    stayed = routes.index.intersection(planned.index)
    assert len(routes) == 40 > len(stayed) > 10
    assert not {*done, cancelled} & {*routes.index, *changes.left}
    assert set(changes.entered) == set(routes.index) - set(stayed)
    for name in ("crew", "day"):
        assert list(routes.loc[stayed, name]) == list(planned.loc[stayed, name].astype(int))
    assert routes.groupby(["crew", "day"]).size().max() <= 12

    now = orders_of(job)
    assert list(now.loc[stayed, "order_id"]) == list(planned.loc[stayed, "order_id"])
    assert set(now.query("state == 'open'").index) == set(routes.index)
    assert set(now.query("state == 'cancelled'").index) == {*changes.left, cancelled}
    assert status_of(job).queue.orders["done"] == 15

    files = contents(queue_file(job.workspace).parent) | {"manifest.json": ""}
    reproduce_queue(job, MONTH)
    assert contents(queue_file(job.workspace).parent) | {"manifest.json": ""} == files
    reproduce_queue(job, MONTH, revision=1)
    pd.testing.assert_frame_equal(orders_of(job), now)


def filled_in(job, name, rows):
    """A crew's copy of the workbook. `rows` are (sheet, row, outcome)."""
    book = openpyxl.load_workbook(queue_file(job.workspace, "queue.xlsx"))
    for sheet_at, row, outcome in rows:
        sheet = book.worksheets[sheet_at]
        column = {cell.value: cell.column for cell in sheet[1]}
        sheet.cell(row, column["inspected_on"], DAY)
        sheet.cell(row, column["outcome"], outcome)
        sheet.cell(row, column["recovered_kwh"], 900 if outcome == "fraud" else None)
    book.save(job.workspace / name)
    return Upload(job.workspace / name, "inspections")


def test_two_crews_copies_add_up_and_finance_s_figures_outlast_a_resend(database_url, job):
    first = [(0, 2, "fraud"), (0, 3, "clean"), (-1, 2, "fraud")]
    second = [(1, 2, "fraud"), (1, 3, "clean"), (-1, 3, "clean")]
    for name, rows in (("one.xlsx", first), ("two.xlsx", second)):
        ingest_files(job, [filled_in(job, name, rows)])
    visits = new_visits(job)
    assert visits["outcome"].value_counts().to_dict() == {"fraud": 3, "clean": 3}
    assert visits["order_id"].notna().all()
    assert export(job, "orders", job.workspace / "orders.csv") == 62

    frauds = visits.query("outcome == 'fraud'")["customer_id"]
    report(job, frauds, billed_amount=135.0, collected_amount=50.0, cost=20.0)
    ingest_files(job, [filled_in(job, "again.xlsx", [*first, (0, 4, "clean")])])
    sums = ["recovered_kwh", "billed_amount", "collected_amount", "cost"]
    assert new_visits(job)[sums].sum().tolist() == [2700, 405, 150, 60]
    export(job, "inspections", job.workspace / "inspections.csv")
    in_parquet = pd.read_csv(job.workspace / "inspections.csv").query("inspected_on >= '2025-06'")
    assert in_parquet[sums].sum().tolist() == [2700, 405, 150, 60]


def test_rows_with_only_a_collected_amount_are_payments_and_never_new_frauds(database_url, job):
    ids = queue_of(job.workspace)["customer_id"][:2]
    report(job, ids, recovered_kwh=9000.0, billed_amount=4000.0, collected_amount=[2000.0, None])
    for order in (1, -1):  # The second file is the first in another order, and adds nothing.
        days, amounts = [DAY, date(2025, 6, 28)][::order], [500.0, 1000.0][::order]
        (delivery,) = report(job, ids[::order], day=days, collected_amount=amounts)
        visits = new_visits(job).set_index("customer_id").loc[ids]
        assert visits[["recovered_kwh", "billed_amount"]].sum().tolist() == [18000, 8000]
        assert (list(visits["paid"]), len(labels(job))) == ([2500, 1000], 2)
    withdraw_delivery(job, str(delivery.number - 2), "the first of them")
    assert list(new_visits(job)["paid"].sort_values()) == [1000, 2500]


def test_two_outcomes_are_no_label_until_the_office_decides(database_url, job, caplog):
    customer = queue_of(job.workspace)["customer_id"][0]
    report(job, [customer], "fraud", crew="1")
    report(job, [customer], "clean", crew="Crew 2")
    assert "[unsettled_visits]" in caplog.text
    assert labels(job) == {}
    assert [each.subject for each in status_of(job).unsettled_visits] == [f"customer {customer}"]
    assert list(frames.reports(job.ledger)["outcome"][-2:]) == ["fraud", "clean"]

    visit = record_visit(reading(job.workspace.root), Subject.of(customer), None, outcome="fraud")
    assert (visit.inspected_on, visit.outcome) == (DAY, "fraud")
    with writing(job.workspace.root):
        assert labels(job) == {customer: "fraud"}


def test_withdrawing_a_file_leaves_what_another_also_said(database_url, job):
    first, second = queue_of(job.workspace)["customer_id"][:2]
    (both,), _ = report(job, [first, second]), report(job, [second])
    withdraw_delivery(job, both.id, "")
    assert labels(job) == {second: "fraud"}
    assert list(orders_of(job).loc[[first, second], "state"]) == ["open", "done"]
    cases = frames.cases(job.ledger).drop_duplicates("customer_id", keep="last")
    assert list(cases.set_index("customer_id").loc[[first, second], "state"]) == [
        "dropped",
        "draft",
    ]


def test_a_crew_has_one_spelling(job):
    ids = queue_of(job.workspace)["customer_id"]
    report(job, ids[:2], crew="7"), report(job, ids[2:3], crew="Crew 7")
    assert list(new_visits(job)["crew"]) == ["7"] * 3


def test_a_transformer_or_a_place_is_ordered_tipped_and_visited(database_url, job):
    patrol = order_visit(job, Subject.of(asset_id="T7"), "patrol the line", "2", None)
    with pytest.raises(UsageError, match="still open"):
        order_visit(job, Subject.of(asset_id="T7"), None, None, None)
    with pytest.raises(UsageError, match="no customer '7'"):
        order_visit(job, Subject.of("7"), None, None, None)
    tip = {"place": ["Behind the  Market"], "occurred_on": DAY, "kind": "Tip"}
    helpers.ingest(job, {"events": pd.DataFrame(tip)})
    rows = {"asset_id": ["T7", None], "place": [None, "behind the market"], "inspected_on": DAY}
    found = {"outcome": "fraud", "connections_removed": [12, 3], "accounts_opened": [5, 0]}
    helpers.ingest(job, {"inspections": pd.DataFrame(rows | found)})
    visits = new_visits(job).set_index("source")
    assert visits["connections_removed"].to_dict() == {"office": 12, "tip": 3}
    assert visits.loc["office", "order_id"] == patrol.id
    assert labels(job) == {}


def test_withdrawing_events_cancels_the_orders_that_only_they_asked_for(job):
    def tip(*places, **others):
        rows = pd.DataFrame({"place": places, "occurred_on": DAY, "kind": "tip", **others})
        helpers.ingest(job, {"events": rows})
        return job.dataset.deliveries[-1].id

    def waiting():
        return sorted(frames.orders(job.ledger).query("state == 'open'")["place"].dropna())

    first = tip("the market", "the mill")
    tip("the mill")
    withdraw_delivery(job, first, "the wrong file")
    assert waiting() == ["the mill"]
    tip("the market", note="it was right")
    assert waiting() == ["the market", "the mill"]


def test_a_sweep_takes_every_customer_of_a_transformer_that_is_not_being_visited(job, tables):
    queued = set(queue_of(job.workspace)["customer_id"])
    recent = tables["inspections"].query(
        "'2025-03' < inspected_on < '2025-06' and outcome == 'clean'"
    )
    customers = (
        tables["customers"].drop_duplicates("customer_id", keep="last").set_index("customer_id")
    )
    transformer = customers.loc[recent["customer_id"].iloc[0], "transformer"]
    job.settings = job.settings.changed({"queue": {"capacity": 5}})
    publish_queue(job, MONTH, campaign=Campaign.of("sweep", [f"transformer={transformer}"]))
    swept = orders_of(job).query("campaign == 'sweep'")
    assert set(swept.index) == set(customers.query("transformer == @transformer").index) - queued
    assert recent["customer_id"].iloc[0] in swept.index
    assert set(swept["source"]) == {"sweep"}
    assert reproduce_queue(job, MONTH, campaign="sweep").revision == 2


@pytest.mark.parametrize("move", ["make_current", "_record_queue"])
def test_the_next_reader_finds_a_cut_off_queue_and_its_orders_together(
    workspace, monkeypatch, move
):
    monkeypatch.setattr(f"metersift.pipelines.field.orders.{move}", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError), writing(workspace) as job:
        publish_queue(job, MONTH, campaign=Campaign("north", ("zone=North",), 7))
    monkeypatch.undo()
    job = reading(workspace)
    listed = queues.queue_as_published(queues.queue_folder(job.workspace, MONTH, "north"))
    assert list(orders_of(job).query("campaign == 'north'").index) == list(listed["customer_id"])


def test_a_first_queue_for_a_month_long_past_orders_nothing(job):
    before = frames.orders(job.ledger)
    assert not publish_queue(job, MONTH.shifted(-2)).changes_orders
    pd.testing.assert_frame_equal(frames.orders(job.ledger), before)


def test_replanning_keeps_the_month_s_random_visits_and_must_visits(job):
    shares = {"random_share": 0.1, "must_visit_share": 0.1, "must_visit": ["tip"]}
    job.settings = job.settings.changed({"queue": shares | {"revisit_relapses": False}})
    reserve = frames.orders(job.ledger).query("selected_as == 'reserve'")
    tipped = {"customer_id": reserve["customer_id"], "kind": "tip"}
    helpers.ingest(job, {"events": pd.DataFrame(tipped).assign(occurred_on=MONTH.first_day)})
    publish_queue(job, MONTH)
    planned = orders_of(job).query("state == 'open'")
    report(job, planned.query("source == 'model'").index[:30], "clean")
    publish_queue(job, MONTH)
    sources = orders_of(job).query("state == 'open'")["source"]
    assert [len(sources), *sources.value_counts()[["random", "tip"]]] == [30, 6, 6]
