"""What is kept between runs gives the same result as going through every bill again."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from metersift.features.inputs import InputSpec
from metersift.pipelines.job import writing
from metersift.pipelines.partitions import partition_of
from metersift.pipelines.queue.bills import bill_source
from metersift.pipelines.queue.pipeline import publish_queue
from metersift.ranking.scoring import billed_inputs
from metersift.store.dataset import ALL_BUCKETS
from metersift.store.deliveries import withdraw
from metersift.store.workspace import Workspace
from tests import helpers
from tests.helpers import NEXT_MONTH, SPEC

TABLES = helpers.simulated(150, seed=2, months=72)
FIRST = NEXT_MONTH.shifted(-4)
ACCEPTED = dict.fromkeys(("truncated_export", "missing_zone"), "a small utility")


@pytest.fixture(scope="module")
def six_years(tmp_path_factory):
    root = Workspace.open_or_create(tmp_path_factory.mktemp("six-years") / "workspace").root
    with writing(root) as job:
        helpers.ingest(job, helpers.delivered(TABLES, FIRST))
        publish_queue(job, FIRST)
    return root


def deliver_next_month(job, month):
    rows = helpers.delivered(TABLES, month, first=month)["readings"]
    helpers.ingest(job, {"readings": rows}, ACCEPTED)


def correct_some_bills(job, month, rng):
    rows = helpers.delivered(TABLES, month)["readings"].sample(25, random_state=rng)
    longer = rows["period_start"] - pd.to_timedelta(rng.choice([0, 0, 200], len(rows)), "D")
    corrected = rows.assign(kwh=rows["kwh"].abs() + 77, period_start=longer)
    helpers.ingest(job, {"readings": corrected}, ACCEPTED)


@hypothesis_settings(max_examples=5)
@given(
    st.lists(st.sampled_from(["month", "correct", "withdraw", "settings"]), min_size=2, max_size=4),
    st.integers(0, 99),
)
def test_inputs_are_those_of_all_the_bills(six_years, tmp_path_factory, steps, seed):
    root = shutil.copytree(six_years, tmp_path_factory.mktemp("copy") / "workspace")
    month, spec, rng = FIRST, SPEC, np.random.default_rng(seed)
    with writing(root) as job:
        for step in steps:
            if step == "month":
                deliver_next_month(job, month := month.shifted(1))
            elif step == "correct":
                correct_some_bills(job, month, rng)
            elif step == "withdraw" and len(job.dataset.deliveries) > 3:
                withdraw(job.workspace, job.dataset.deliveries[3], "")
            elif step == "settings":
                spec = InputSpec(*rng.choice([[12, 180], [30, 180], [24, 60]]), ("meter_status",))
            source = bill_source(job, job.dataset, spec, month)
            short, whole = source.partition(ALL_BUCKETS), partition_of(job.dataset, ALL_BUCKETS)
            found, expected = (
                billed_inputs(p.without(spec.exclude), month, spec) for p in (short, whole)
            )
            pd.testing.assert_frame_equal(found, expected, rtol=1e-9, atol=1e-9)
            if spec.history_months == 180:
                assert len(short.readings) < 0.75 * len(whole.readings)


def test_the_queue_is_the_same_after_the_folder_is_deleted_or_damaged(six_years, tmp_path):
    root = shutil.copytree(six_years, tmp_path / "workspace")
    month, manifest = FIRST.shifted(1), root / "derived/settled/_manifest.json"
    before = manifest.read_text()
    with writing(root) as job:
        deliver_next_month(job, month)
        kept = publish_queue(job, month).queue_sha256
        assert manifest.read_text() == before, "the new month reuses it"
        next(root.glob("derived/settled/totals/*")).write_text("damaged")
        assert publish_queue(job, month).queue_sha256 == kept
        shutil.rmtree(root / "derived")
        assert publish_queue(job, month).queue_sha256 == kept
