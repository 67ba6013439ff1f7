"""Deliver, correct, resend, withdraw, crash and run in any order, against a plain model."""

import shutil
import tempfile
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from metersift.pipelines.export import monthly_series_in_parts
from metersift.pipelines.ingest.withdrawal import withdraw_delivery
from metersift.pipelines.job import reading, writing
from metersift.pipelines.monthly import months_due
from metersift.store.deliveries import months_read
from metersift.store.inbox import waiting_files
from metersift.store.workspace import Workspace
from tests.crashes import crashing_at
from tests.pipelines.ingest.files import AT_ONCE, Operator, crew_sheet

SHEETS = {"North": ["A", "B"], "South": ["C", "D"]}
EVERYONE = ["A", "B", "C", "D"]


@dataclass(frozen=True)
class File:
    """`facts` maps (customer, month or day) to a value. A workbook also says its sheets."""

    table: str
    facts: dict
    sheets: tuple = ()

    @property
    def rows(self):
        facts = [(*key, value) for key, value in self.facts.items()]
        if self.table == "readings":
            return pd.DataFrame(facts, columns=["customer_id", "month", "kwh"])
        if self.table == "customers":
            return pd.DataFrame(facts, columns=["customer_id", "zone"])
        outcomes = {customer: (day, outcome) for customer, day, outcome in facts}
        return pd.concat(crew_sheet(name, SHEETS[name], outcomes) for name in self.sheets)


def sheet_of(customer):
    return next(name for name, listed in SHEETS.items() if customer in listed)


def in_force(files):
    """The model. Later facts win, but two outcomes of one visit leave it unsettled."""
    facts = {}
    for file in files:
        for key, value in file.facts.items():
            is_disputed = file.sheets and facts.get((file.table, *key), value) != value
            facts[file.table, *key] = "unsettled" if is_disputed else value
    return facts


def delivered(job):
    return [each for each in job.dataset.deliveries if not each.is_from_ledger]


def stored_facts(job):
    facts, dataset, operator = {}, job.dataset, Operator(job, None)
    (series,) = monthly_series_in_parts(dataset, 1)
    for customer, month, kwh in series[["customer_id", "month", "kwh"]].to_numpy():
        facts["readings", customer, month] = kwh
    for customer, day, outcome in operator.outcomes:
        facts["inspections", customer, day] = outcome
    for customer, zone in operator.zones.items() if dataset.has("customers") else ():
        facts["customers", customer] = zone
    return facts


@st.composite
def files(draw):
    table = draw(st.sampled_from(["readings", "inspections", "customers"]))
    whom = draw(st.sampled_from([EVERYONE, ["A"], ["B", "C"], ["C"]]))
    if table == "readings":
        month, kwh = draw(st.sampled_from(["2025-01", "2025-02"])), draw(st.integers(100, 102))
        return File(table, {(each, month): kwh for each in whom})
    if table == "customers":
        zone = draw(st.sampled_from(["Hills", "Town"]))
        return File(table, {(each,): zone for each in whom})
    outcome = draw(st.sampled_from(["fraud", "clean"]))
    sheets = SHEETS if draw(st.booleans()) else sorted(set(map(sheet_of, whom)))
    return File(table, {(each, "2025-03-03"): outcome for each in whom}, tuple(sheets))


class Deliveries(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Workspace.open_or_create(Path(tempfile.mkdtemp())).root
        self.sent, self.by_name, self.in_use = [], {}, {}

    def teardown(self):
        shutil.rmtree(self.root)

    @contextmanager
    def operator(self):
        with writing(self.root, AT_ONCE) as job:
            yield Operator(job, self.root)

    def drop(self, file):
        self.sent.append(file)
        with self.operator() as operator:
            # Names sort against the order of arrival.
            name = f"{file.table} {999 - len(self.sent)}"
            self.by_name[operator.drop(name, file.rows, len(self.sent)).name] = file

    @rule(batch=st.lists(files(), min_size=1, max_size=2), runs=st.booleans())
    def deliver_or_correct(self, batch, runs):
        for file in batch:
            self.drop(file)
        if runs:
            self.run(crash_step=None)

    @precondition(lambda self: self.sent)
    @rule(data=st.data())
    def resend(self, data):
        self.drop(data.draw(st.sampled_from(self.sent)))
        self.run(crash_step=None)

    @precondition(lambda self: self.in_use)
    @rule(data=st.data())
    def withdraw_one(self, data):
        name = list(self.in_use)[data.draw(st.integers(0, len(self.in_use) - 1))]
        with self.operator() as operator:
            withdraw_delivery(operator.job, name, "wrong")
        del self.in_use[name]

    @precondition(lambda self: waiting_files(Workspace(self.root)))
    @rule(crash_step=st.integers(0, 9))
    def run(self, crash_step):
        waiting = [self.by_name[path.name] for path in waiting_files(Workspace(self.root))]
        expected = in_force([*self.in_use.values(), *waiting])
        with crashing_at(crash_step), self.operator() as operator:
            operator.run({"ids_unmatched": "Their records come later"})
        deliveries = delivered(reading(self.root))
        new = {d.id: self.by_name[d.file_name] for d in deliveries if d.id not in self.in_use}
        self.in_use |= new
        if new or crash_step is None:
            assert in_force(list(self.in_use.values())) == expected
        if crash_step is None:
            assert not waiting_files(Workspace(self.root))

    @invariant()
    def the_store_agrees_with_the_model(self):
        job, expected = reading(self.root), in_force(list(self.in_use.values()))
        assert [delivery.id for delivery in delivered(job)] == list(self.in_use)
        assert stored_facts(job) == expected
        bills = Counter(key[2] for key in expected if key[0] == "readings")
        counted = months_read(job.dataset.deliveries)
        assert {str(month): summary.bills for month, summary in counted.items()} == bills
        if bills and bills[max(bills)] == len(EVERYONE):
            assert str(months_due(job, None)[-1]) == max(bills)


# Every step does real work, so shrinking a failure would take many minutes.
Deliveries.TestCase.settings = settings(
    max_examples=4, stateful_step_count=12, phases=[Phase.generate]
)
TestAnyOrder = Deliveries.TestCase
