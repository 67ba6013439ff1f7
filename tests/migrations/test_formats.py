"""Workspaces that earlier releases stored open whole. Both are simulated, and never made again."""

import shutil

import pandas as pd
import pytest

from metersift.common.months import Month
from metersift.pipelines.job import writing
from metersift.pipelines.queue.pipeline import reproduce_queue
from metersift.store.deliveries import all_deliveries
from metersift.store.queues import every_revision, folder_of, manifest_in
from metersift.store.workspace import FORMAT_VERSION
from tests import helpers


@pytest.mark.parametrize(("format_version", "tables", "queues"), [(1, 3, 2), (2, 6, 3)])
def test_every_queue_is_reproduced_with_its_scores(tmp_path, format_version, tables, queues):
    archive = helpers.DATA / f"workspace-format-{format_version}.tar.xz"
    for name in ("stored", "opened"):
        shutil.unpack_archive(archive, tmp_path / name, filter="data")
    with writing(tmp_path / "stored/workspace") as stored:
        originals = every_revision(stored.workspace)
    assert len(originals) == queues

    with writing(tmp_path / "opened/workspace") as job:
        assert job.workspace.format_version == FORMAT_VERSION
        assert len({each.table for each in all_deliveries(job.workspace)}) == tables
        for original in originals:
            was = manifest_in(original)
            manifest = reproduce_queue(job, Month.parse(was.month), was.revision, was.campaign)
            folders = (original, folder_of(job.workspace, manifest))
            before, after = (pd.read_csv(each / "queue.csv", dtype="str") for each in folders)
            assert list(after["customer_id"]) == list(before["customer_id"])
            before, after = (pd.read_parquet(each / "scores.parquet") for each in folders)
            pd.testing.assert_frame_equal(after[before.columns], before, atol=1e-3)
