"""What becomes of a champion when the outcomes that it learned from are withdrawn."""

import pytest

from metersift.pipelines.ingest.withdrawal import withdraw_delivery
from metersift.pipelines.monthly import run_monthly
from metersift.pipelines.queue.pipeline import publish_queue
from metersift.pipelines.status import status_of
from metersift.pipelines.train.pipeline import train_and_register
from metersift.store.deliveries import of_table
from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH


def outcome_files(job):
    stored = of_table(job.dataset.deliveries, "inspections")
    return [each for each in stored if not each.is_from_ledger]


def complaints(job):
    return [each for each in status_of(job).problems if "withdrawn" in each]


@pytest.mark.parametrize("command", [run_monthly, publish_queue])
def test_with_no_outcomes_left_the_queue_falls_back_and_says_so(job, command):
    assert complaints(job) == []
    withdraw_delivery(job, outcome_files(job)[0].id, "Another utility's file")
    assert "version 1" in complaints(job)[0]

    command(job)
    assert helpers.manifest_of(job.workspace.root)["model_version"] is None
    assert (status_of(job).champion, complaints(job)) == (None, [])
    assert str(job.registry.changes()[-1]) == "rollback to no model"
    assert "[champion_retired]" in (job.workspace / "logs" / "metersift.log").read_text()


def test_outcomes_that_are_sent_again_train_a_new_champion_at_once(job, tables):
    withdraw_delivery(job, outcome_files(job)[0].id, "Wrong crews")
    corrected = helpers.delivered(tables, MONTH)["inspections"].assign(crew="1")
    helpers.ingest(job, {"inspections": corrected})
    (queue,) = run_monthly(job)
    assert (queue.model_version, complaints(job)) == (2, [])


def test_a_few_withdrawn_outcomes_change_nothing_and_many_bring_back_a_sound_champion(job, tables):
    news = helpers.delivered(tables, NEXT_MONTH, first=NEXT_MONTH)["inspections"]
    helpers.ingest(job, {"inspections": news[:10]})
    helpers.ingest(job, {"inspections": tables["inspections"].assign(crew="1")})
    job.registry.promote(train_and_register(job, job.recipe(), MONTH).version)
    _, few, many = outcome_files(job)

    withdraw_delivery(job, few.id, "A slip")
    assert complaints(job) == []
    withdraw_delivery(job, many.id, "Wrong crews")
    assert "version 2" in complaints(job)[0]
    assert publish_queue(job, MONTH).model_version == 1
