"""The notes on a queue, and the faults that stop one."""

import numpy as np
import pandas as pd
import pytest

from metersift.common.measurements import Shift
from metersift.findings import queue, rows
from metersift.findings.registry import BY_SUBJECT
from metersift.pipelines.erase.pipeline import erase
from metersift.pipelines.job import Operator
from metersift.pipelines.queue.caveats import about_drift
from metersift.pipelines.queue.pipeline import publish_queue
from metersift.pipelines.train.examples import labelled_visits
from metersift.pipelines.train.pipeline import train_and_register
from metersift.quality.suites import table_findings
from metersift.settings.recipes import load_recipe
from metersift.store.queues import manifest_in, queue_folder
from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH, manifest_of, queue_of

SOUND_QUEUE = {
    "rank": [1, 2],
    "customer_id": ["A", "B"],
    "score": [2.0, 1.0],
    "probability": [0.6, 0.3],
    "expected_kwh": [900.0, 400.0],
    "reasons": ["Use fell", "No use"],
}
FAULTS = {
    queue.QUEUE_WITHOUT_ID: {"customer_id": ["A", None]},
    queue.QUEUE_REPEATS_CUSTOMER: {"customer_id": ["A", "A"]},
    queue.QUEUE_OUT_OF_ORDER: {"rank": [2, 1]},
    queue.QUEUE_WITHOUT_SCORE: {"score": [2.0, None]},
    queue.QUEUE_BAD_PROBABILITY: {"probability": [1.2, 0.3]},
    queue.QUEUE_BAD_ENERGY: {"expected_kwh": [900.0, -1.0]},
    queue.QUEUE_WITHOUT_REASON: {"reasons": ["Use fell", None]},
    queue.QUEUE_WITH_EMPTY_REASON: {"reasons": ["Use fell", ""]},
}


def notes(manifest):
    return {finding.code: finding.message for finding in manifest.findings}


@pytest.fixture
def town(new_job):
    """The tables of 200 customers, whose first month is stored. There is no model."""
    tables = helpers.simulated(200)
    helpers.ingest(new_job, helpers.delivered(tables, MONTH))
    return tables


def test_every_fault_has_a_case():
    assert {kind for kind in BY_SUBJECT["Queues"] if kind.severity == "critical"} == set(FAULTS)


@pytest.mark.parametrize("kind", FAULTS, ids=lambda kind: kind.code)
def test_a_faulty_queue_gets_its_finding(kind):
    assert table_findings("queue", pd.DataFrame(SOUND_QUEUE | FAULTS[kind])) == [kind()]


def test_a_first_queue_says_what_it_lacks(new_job, town):
    asked = {"capacity": 500, "zone_quotas": {"Atlantis": 5}}
    new_job.settings = new_job.settings.changed({"queue": asked})
    manifest = publish_queue(new_job, MONTH)
    said = notes(manifest)
    assert said["uncalibrated"] == queue.UNCALIBRATED.sentence
    outcomes = labelled_visits(new_job.dataset, MONTH, new_job.settings)["outcome"]
    assert f"hold {(outcomes == 'fraud').sum()}, in {len(outcomes)} visits" in said["no_champion"]
    assert said["short_queue"] == f"Only {manifest.entries} of 500 visits can be filled."
    assert said["unused_quota"].endswith(": Atlantis.")


def test_a_change_since_the_last_queue_is_named(new_job, town):
    publish_queue(new_job, MONTH)
    later = helpers.delivered(town, NEXT_MONTH, first=NEXT_MONTH)["readings"]
    helpers.ingest(
        new_job, {"readings": later, "customers": town["customers"].assign(tariff="new")}
    )
    assert "tariff" in notes(publish_queue(new_job, NEXT_MONTH))["shift_from_last_month"]


def test_a_first_champion_raises_no_alert_and_outcomes_in_hand_are_not_asked_for(new_job, tables):
    alerts = []
    new_job.operator = Operator()
    new_job.operator.alert = lambda subject, body: alerts.append(subject)
    helpers.settle(new_job.workspace.root)
    helpers.ingest(new_job, helpers.delivered(tables, NEXT_MONTH))
    said = notes(publish_queue(new_job, MONTH.shifted(-1)))
    assert "visits are in hand, but no model is champion" in said["no_champion"]
    assert "Ingest" not in " ".join(said.values())

    version = train_and_register(new_job, load_recipe("quick", new_job.workspace.root)).version
    first = publish_queue(new_job, MONTH, version)
    assert [s.from_last_month for s in first.drift if s.name == "probability"] == [None]
    second = publish_queue(new_job, NEXT_MONTH, version)
    (moved,) = (s.from_last_month for s in second.drift if s.name == "probability")
    assert moved < 0.1
    assert set(alerts) == {"Queue published"}


@pytest.mark.parametrize(
    ("version", "before", "severity"), [(1, 0.1, "warning"), (2, 0.1, "info"), (1, 0.8, "info")]
)
def test_distance_from_training_warns_only_when_it_has_grown(job, version, before, severity):
    last = manifest_in(queue_folder(job.workspace, MONTH))
    last.drift = [Shift("tariff", before, None)]
    (note,) = about_drift([Shift("tariff", 0.9, 0.1)], last, version, job.language)
    assert (note.code, note.severity) == ("far_from_training", severity)


def test_an_erasure_is_noted_in_the_queue_and_in_deliveries_before_and_after(new_job, town):
    root = new_job.workspace.root
    publish_queue(new_job, MONTH)
    erase(new_job, queue_of(root)["customer_id"][0], "Asked")
    assert "customer_erased" in [each["code"] for each in manifest_of(root)["findings"]]
    assert rows.ROWS_ERASED() in new_job.dataset.deliveries[0].findings
    (resent,) = helpers.ingest(new_job, {"customers": town["customers"].assign(tariff="new")})
    assert [each.count for each in resent.findings if each.code == "erased_customer"] == [1]


def test_a_model_says_when_it_is_from_later_and_when_gaps_are_new_to_it(new_job):
    """Of 400 customers, the first 300 were inspected. Only the others lack a month."""
    months = [str(MONTH.shifted(-back)) for back in range(30)]
    bills = pd.MultiIndex.from_product([range(400), months], names=["customer_id", "month"])
    bills = bills.to_frame(index=False)
    is_stolen = (bills["customer_id"] % 4 == 0) & bills["month"].isin(months[:6])
    bills["kwh"] = np.random.default_rng(0).integers(250, 350, len(bills)) - 200 * is_stolen
    is_missing = (bills["customer_id"] >= 300) & (bills["month"] == months[4])
    visits = pd.DataFrame({"customer_id": range(300), "outcome": ["fraud", *["clean"] * 3] * 75})
    visits["inspected_on"] = [f"{months[at % 3]}-15" for at in range(300)]
    helpers.ingest(new_job, {"readings": bills[~is_missing], "inspections": visits})
    helpers.settle(new_job.workspace.root)
    train_and_register(new_job, load_recipe("quick", new_job.workspace.root), MONTH)
    said = notes(publish_queue(new_job, MONTH.shifted(-1), model_version=1))
    assert f"through {MONTH}," in said["model_from_later"]
    assert said["gaps_ignored"].startswith("Only 0.0\N{NO-BREAK SPACE}% of the inspected")


def test_a_pilot_says_what_it_can_show(new_job, town):
    town["customers"][["customer_id"]][:50].to_csv(new_job.workspace / "ours.csv", index=False)
    asked = {"pilot": {"against": "ours.csv", "hit_rate": 0.1}, "queue": {"capacity": 40}}
    new_job.settings = new_job.settings.changed(asked)
    assert "1.5" in notes(publish_queue(new_job, MONTH))["pilot"]
