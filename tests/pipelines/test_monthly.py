"""The monthly job's rules, with no server. Prefect runs this very code."""

import pandas as pd
import pytest

from metersift.common.errors import MetersiftError
from metersift.pipelines.job import writing
from metersift.pipelines.monthly import run_monthly
from metersift.pipelines.queue import planning
from metersift.pipelines.queue.pipeline import publish_queue
from metersift.pipelines.train.examples import build_examples
from metersift.pipelines.train.pipeline import is_training_due
from metersift.store.workspace import Workspace
from tests import helpers
from tests.helpers import MONTH, NEXT_MONTH, contents


def test_training_is_due_after_some_months_and_only_with_new_outcomes(job, tables):
    later = MONTH.shifted(job.settings.train.retrain_every_months)
    assert not is_training_due(job, later)
    news = helpers.delivered(tables, NEXT_MONTH, first=NEXT_MONTH)
    helpers.ingest(job, {"inspections": news["inspections"]})
    assert [is_training_due(job, month) for month in (later.shifted(-1), later)] == [False, True]


def test_training_is_due_at_once_for_a_new_recipe_unless_frauds_are_too_few(job):
    job.settings = job.settings.changed({"train": {"recipe": "default"}})
    assert is_training_due(job, MONTH)
    job.settings = job.settings.changed({"train": {"fewest_frauds": 100_000}})
    assert not is_training_due(job, MONTH)


def test_a_run_publishes_the_new_month_once_and_logs_it(job, tables):
    helpers.deliver(tables, job.workspace / "inbox", NEXT_MONTH, first=NEXT_MONTH)
    (first,), (again,) = run_monthly(job), run_monthly(job)
    assert (first.month, first.model_version) == (str(NEXT_MONTH), 1)
    assert again == first
    assert "already published" in (job.workspace / "logs" / "metersift.log").read_text()
    assert run_monthly(job, scheduled_for=MONTH) == []


@pytest.mark.parametrize(
    "damage", [{"customer_id": "twice"}, {"probability": 1.5}, {"reasons": None}], ids=str
)
def test_a_queue_that_fails_its_checks_is_not_published(job, monkeypatch, damage):
    def plan_badly(*arguments, plan_well=planning.plan_visits):
        planned = plan_well(*arguments)
        planned.plan.queue.loc[planned.plan.queue.index[:2], list(damage)] = list(damage.values())
        return planned

    monkeypatch.setattr(planning, "plan_visits", plan_badly)
    before = contents(job.workspace / "queue")
    with pytest.raises(MetersiftError, match="failed its checks and is not published"):
        publish_queue(job, MONTH)
    assert contents(job.workspace / "queue") == before


def test_each_workspace_runs_its_own_feature_functions(tmp_path):
    rows = helpers.delivered(helpers.simulated(200), MONTH)
    for value in (1.0, 2.0):
        root = Workspace.open_or_create(tmp_path / str(value)).root
        (root / "recipes").mkdir()
        (root / "recipes" / "ours.py").write_text(
            f"def mark(known):\n    return known.customers[['customer_id']].assign(mark={value})\n"
        )
        with writing(root) as job:
            helpers.ingest(job, rows)
            inputs = build_examples(job, None, ["ours:mark"]).inputs
        assert pd.unique(inputs["own_mark"]).tolist() == [value]
