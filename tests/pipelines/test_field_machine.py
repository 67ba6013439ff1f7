"""Field work in any order, with kills, against a plain model.

For a longer search, set FIELD_MACHINE_EXAMPLES to the number of histories to try.
"""

import os
import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date
from itertools import count
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from metersift.common.arrays import as_records
from metersift.common.months import Month
from metersift.fieldwork.campaigns import Campaign
from metersift.ledger import frames
from metersift.pipelines.erase.pipeline import erase
from metersift.pipelines.ingest.pipeline import ingest_files
from metersift.pipelines.ingest.withdrawal import withdraw_delivery
from metersift.pipelines.job import reading, writing
from metersift.pipelines.monthly import run_monthly
from metersift.pipelines.queue.pipeline import publish_queue
from metersift.settings.sources import Upload
from metersift.store.dataset import ALL_BUCKETS
from metersift.store.erased import Erased
from metersift.store.queues import every_revision, manifest_in, published_months, published_queues
from metersift.store.workspace import Workspace
from tests import helpers
from tests.crashes import crashing_at
from tests.postgres import new_database  # noqa: F401

FIRST, LAST = Month.parse("2025-03"), Month.parse("2025-06")
SETTINGS = "queue: {capacity: 6, reserve: 2}\ningest: {settle_seconds: 0}\n"
FIGURES = ("recovered_kwh", "billed_amount", "cost")
FOR_GOOD = ["month", "campaign", "revision", "source", "selected_as", "probability"]

picks = st.integers(0, 99)
kills = st.none() | st.integers(0, 7)
outcomes = st.sampled_from(["fraud", "clean", "no_access", "fault"])
# What a crew writes in a row: which row, the outcome, and the kWh.
entries = st.lists(st.tuples(picks, outcomes, st.sampled_from([100, None, 250])), min_size=1)


@dataclass(frozen=True)
class File:
    path: Path
    table: str
    rows: list[dict]


def visits_by(files, ever_stored):
    """The model. A visit is a customer and a day, and a figure is the last new one given.

    A row counts from when it first came, even if that file has been withdrawn.
    """
    told = defaultdict(list)
    rows = [row for file in files if file.table == "inspections" for row in file.rows]
    for row in sorted(rows, key=[*ever_stored, *rows].index):
        told[row["customer_id"], row["inspected_on"]].append(row)
    visits = {}
    for key, rows in told.items():
        said = {row["outcome"] for row in rows}
        visits[key] = {"outcome": said.pop() if len(said) == 1 else "unsettled"}
        for name in FIGURES:
            given = dict.fromkeys(row[name] for row in rows if row.get(name))
            visits[key][name] = [None, *given][-1]
    return visits


def payments_by(files):
    rows = (row for file in files if file.table == "payments" for row in file.rows)
    return {(row["customer_id"], row["reference"], row["amount"]) for row in rows}


def one_of(choices, pick):
    return choices[pick % len(choices)]


class FieldWork(RuleBasedStateMachine):
    def __init__(self, start, tables, folder, overrides):
        super().__init__()
        self.tables, self.folder, self.overrides = tables, folder, overrides
        self.workspace = Workspace(shutil.copytree(start, folder / "workspace"))
        self.sent, self.in_use, self.erased, self.names = [], {}, set(), count()
        self.job, self.ever_stored = reading(self.workspace.root, overrides), []
        self.orders, self.senders, self.closed = frames.orders(self.job.ledger), {}, set()

    def command(self, work, kill, *overrides):
        """Runs it, and then opens the workspace as the next command would. True if it ended."""
        with (
            crashing_at(kill) as crash,
            writing(self.workspace.root, [*self.overrides, *overrides]) as job,
        ):
            work(job)
        self.job = reading(self.workspace.root, self.overrides)
        return not crash.has_happened

    @property
    def latest(self):
        return published_months(self.workspace)[-1]

    @property
    def visits(self):
        visits = visits_by(self.in_use.values(), self.ever_stored)
        return {key: visit for key, visit in visits.items() if key[0] not in self.erased}

    @rule(crew_entries=entries, queue=picks, kill=kills)
    def send_a_workbook(self, crew_entries, queue, kill):
        """A copy of any revision's, however old. A crew comes back on the 9th if nobody is in."""
        folders = [f for f in every_revision(self.workspace) if manifest_in(f).changes_orders]
        folder = one_of(folders, queue)
        worked = Month.parse(manifest_in(folder).month).shifted(1).first_day
        workbook = openpyxl.load_workbook(folder / "queue.xlsx")
        lines = [
            {heading.value: cell for heading, cell in zip(sheet[1], cells, strict=True)}
            for sheet in workbook
            for cells in sheet.iter_rows(min_row=2)
        ]
        rows = {}
        for pick, outcome, kwh in crew_entries:
            line = one_of(lines, pick)
            row = rows[line["customer_id"].value] = {
                "customer_id": line["customer_id"].value,
                "inspected_on": worked.replace(day=2 if outcome == "no_access" else 9),
                "outcome": outcome,
                "recovered_kwh": kwh if outcome == "fraud" else None,
            }
            for name, value in row.items():
                line[name].value = value
        workbook.save(path := self.folder / f"{next(self.names)}.xlsx")
        self.send(File(path, "inspections", list(rows.values())), kill)

    @precondition(lambda self: self.frauds)
    @rule(pick=picks, billed=st.sampled_from([500, 700]), kill=kills)
    def send_a_finance_file(self, pick, billed, kill):
        customer, day = one_of(self.frauds, pick)
        visit = {"customer_id": customer, "inspected_on": day, "outcome": "fraud"}
        self.send_csv("inspections", [visit | {"billed_amount": billed, "cost": 30}], kill)

    @precondition(lambda self: self.frauds)
    @rule(pick=picks, receipts=st.sets(st.integers(1, 3), min_size=1), kill=kills)
    def send_payments(self, pick, receipts, kill):
        """Statements overlap, and two receipts may be for the same amount on the same day."""
        customer, _ = one_of(self.frauds, pick)
        payment = {"customer_id": customer, "paid_on": date(2025, 7, 20), "amount": 50}
        self.send_csv("payments", [payment | {"reference": f"R{n}"} for n in receipts], kill)

    @property
    def frauds(self):
        return [key for key, visit in self.visits.items() if visit["outcome"] == "fraud"]

    @precondition(lambda self: self.sent)
    @rule(pick=picks, is_saved_again=st.booleans(), kill=kills)
    def send_again(self, pick, is_saved_again, kill):
        file = one_of(self.sent, pick)
        path = shutil.copy(file.path, file.path.with_stem(str(next(self.names))))
        if is_saved_again and path.suffix == ".xlsx":
            workbook = openpyxl.load_workbook(path)
            workbook.properties.title = path.stem
            workbook.save(path)
        self.send(File(path, file.table, file.rows), kill)

    def send_csv(self, table, rows, kill):
        pd.DataFrame(rows).to_csv(path := self.folder / f"{next(self.names)}.csv", index=False)
        self.send(File(path, table, rows), kill)

    def send(self, file, kill):
        self.sent.append(file)
        has_ended = self.command(lambda j: ingest_files(j, [Upload(file.path, file.table)]), kill)
        self.in_use |= {
            each.id: file
            for each in self.job.dataset.deliveries
            if each.file_name == file.path.name
        }
        self.ever_stored += file.rows if file in self.in_use.values() else []
        is_erased = any(row["customer_id"] in self.erased for row in file.rows)
        if has_ended and not is_erased:  # It may be passed over, but only if it holds no news.
            stored = list(self.in_use.values())
            assert visits_by([*stored, file], self.ever_stored) == visits_by(
                stored, self.ever_stored
            )
            assert payments_by([*stored, file]) == payments_by(stored)

    @precondition(lambda self: self.in_use)
    @rule(pick=picks, kill=kills)
    def withdraw(self, pick, kill):
        name = one_of(list(self.in_use), pick)
        has_ended = self.command(lambda job: withdraw_delivery(job, name, "Wrong"), kill)
        if has_ended or name not in [each.id for each in self.job.dataset.deliveries]:
            del self.in_use[name]

    @rule(month=picks, seed=picks, kill=kills)
    def score_again(self, month, seed, kill):
        month = one_of(published_months(self.workspace), month)
        other_draw = (f"queue.seed={seed}", "queue.random_share=0.5")
        self.command(lambda job: publish_queue(job, month), kill, *other_draw)

    @rule(name=st.sampled_from(["north", "south"]), kill=kills)
    def start_a_campaign(self, name, kill):
        self.command(lambda job: publish_queue(job, campaign=Campaign(name, capacity=3)), kill)

    @rule(has_new_bills=st.booleans(), kill=st.none() | st.integers(0, 15))
    def run(self, has_new_bills, kill):
        month = self.latest
        if has_new_bills and month < LAST:
            bills = helpers.delivered(self.tables, month.shifted(1), month.shifted(1))["readings"]
            bills.to_parquet(self.workspace / "inbox" / "readings.parquet")
        published = helpers.contents(self.workspace / "queue" / str(month))
        own = self.orders[(self.orders["month"] == month) & self.orders["campaign"].isna()]
        if self.command(run_monthly, kill) and has_new_bills:
            assert self.latest == min(month + 1, LAST)
        if own["state"].isin(["done", "no_access"]).any():
            assert helpers.contents(self.workspace / "queue" / str(month)) == published

    @precondition(lambda self: self.visits and len(self.erased) < 2)
    @rule(pick=picks, kill=st.none() | st.integers(0, 30))
    def erase_a_customer(self, pick, kill):
        customer, _ = one_of(list(self.visits), pick)
        visits = frames.visits(self.job.ledger)[["inspected_on", "outcome", *FIGURES]]
        has_ended = self.command(lambda job: erase(job, customer, "Asked"), kill)
        if has_ended or Erased.of(self.workspace).among([customer]):
            self.erased.add(customer)
            assert customer not in frames.events(self.job.ledger)["customer_id"].array
        left = frames.visits(self.job.ledger)[visits.columns]
        assert Counter(map(str, as_records(left))) == Counter(map(str, as_records(visits)))

    @invariant()
    def agrees_with_the_model(self):
        self.no_report_is_lost_or_counted_twice()
        self.no_payment_is_lost_or_counted_twice()
        self.training_reads_what_the_ledger_holds()
        self.each_queue_has_its_orders_and_no_others()
        self.history_never_changes()

    def no_report_is_lost_or_counted_twice(self):
        rows = as_records(frames.visits(self.job.ledger).dropna(subset="customer_id"))
        found = {
            (row["customer_id"], row["inspected_on"]): {n: row[n] for n in ("outcome", *FIGURES)}
            for row in rows
        }
        assert (found, len(rows)) == (self.visits, len(self.visits))

    def no_payment_is_lost_or_counted_twice(self):
        rows = frames.payments(self.job.ledger).dropna(subset="customer_id")
        expected = [p for p in payments_by(self.in_use.values()) if p[0] not in self.erased]
        found = rows[["customer_id", "reference", "amount"]].itertuples(index=False, name=None)
        assert sorted(found) == sorted(expected)
        cases = frames.cases(self.job.ledger).dropna(subset="customer_id")
        assert cases["paid"].sum() == rows.dropna(subset="case_id")["amount"].sum()

    def training_reads_what_the_ledger_holds(self):
        rows = as_records(self.job.dataset.inspections(ALL_BUCKETS))
        found = {
            (row["customer_id"], row["inspected_on"]): (row["outcome"], row.get("recovered_kwh"))
            for row in rows
        }
        assert found == {key: (v["outcome"], v["recovered_kwh"]) for key, v in self.visits.items()}

    def each_queue_has_its_orders_and_no_others(self):
        orders = frames.orders(self.job.ledger).dropna(subset="customer_id")
        orders = orders[orders["state"] != "cancelled"].fillna({"campaign": ""})
        queues = {(q.month, q.campaign or ""): q for q in published_queues(self.workspace)}
        assert set(zip(orders["month"], orders["campaign"], strict=True)) == set(queues)
        for key, own in orders.groupby(["month", "campaign"]):
            if queues[key].manifest.changes_orders:
                listed = set(queues[key].entries.query("selected_as != 'desk_review'").customer_id)
                awaited = own.query("state == 'open'")
                assert awaited["customer_id"].is_unique
                # One whose visit was withdrawn is open again, though a revision had left it out.
                awaited = awaited[~awaited["order_id"].isin(self.senders.values())]
                assert set(awaited["customer_id"]) <= listed <= set(own["customer_id"])

    def history_never_changes(self):
        before, now = self.orders, frames.orders(self.job.ledger)
        pd.testing.assert_frame_equal(now[FOR_GOOD][: len(before)], before[FOR_GOOD])
        # Once the next queue is out, a month gains no order and loses none. Late reports count.
        is_closed = now["month"].isin(self.closed) & now["campaign"].isna()
        assert not is_closed[len(before) :].any()
        was_cancelled, is_cancelled = (o["closed_as"] == "cancelled" for o in (before, now))
        assert is_cancelled[is_closed].equals(was_cancelled[is_closed[: len(before)]])
        self.orders, self.closed = now, set(published_months(self.workspace)[:-1])

        visits = frames.visits(self.job.ledger)
        for visit_id, order_id in zip(
            visits["visit_id"], visits["order_id"].fillna(0), strict=True
        ):
            assert self.senders.setdefault(visit_id, order_id) == order_id
        answered = now.loc[now["state"].isin(["done", "no_access"]), "order_id"]
        assert sorted(visits.loc[visits["is_answer"], "order_id"]) == sorted(answered)


@pytest.fixture(scope="module")
def tiny():
    return helpers.simulated(80, last=LAST, months=12)


@pytest.fixture(scope="module")
def start(tiny, tmp_path_factory):
    """A workspace with its first queue, and no visits yet."""
    workspace = Workspace.open_or_create(tmp_path_factory.mktemp("start"))
    (workspace / "metersift.yaml").write_text(SETTINGS)
    with writing(workspace.root) as job:
        export = helpers.delivered(tiny, FIRST)
        helpers.ingest(job, {name: export[name] for name in ("customers", "readings")})
        publish_queue(job, FIRST)
    return workspace.root


@pytest.fixture(params=["sqlite", "postgresql"])
def new_machine(request, start, tiny, tmp_path_factory):
    def make():
        overrides = []
        if request.param == "postgresql":
            overrides = [f"field.database_url={request.getfixturevalue('new_database')()}"]
        return FieldWork(start, tiny, tmp_path_factory.mktemp("machine"), overrides)

    return make


def test_field_work_in_any_order_agrees_with_the_model(new_machine):
    longer = int(os.environ.get("FIELD_MACHINE_EXAMPLES", 0))
    search = settings(max_examples=longer or 2, stateful_step_count=25 if longer else 10)
    run_state_machine_as_test(new_machine, settings=search)


def test_copies_corrections_and_withdrawals_that_chance_seldom_brings_together(new_machine):
    machine = new_machine()
    for name, arguments in [
        ("send_a_workbook", ([(0, "fraud", 100), (1, "no_access", None)], 0, None)),
        ("send_again", (0, True, None)),
        ("send_a_workbook", ([(0, "fraud", 250), (1, "clean", None)], 0, None)),
        ("score_again", (0, 1, 1)),
        ("send_payments", (0, {1, 2}, None)),
        ("send_payments", (0, {2, 3}, None)),
        ("send_a_finance_file", (0, 500, None)),
        ("withdraw", (3, None)),
        ("withdraw", (0, 2)),
        ("run", (True, None)),
        ("erase_a_customer", (0, 6)),
        ("withdraw", (0, None)),
    ]:
        getattr(machine, name)(*arguments)
        machine.agrees_with_the_model()
