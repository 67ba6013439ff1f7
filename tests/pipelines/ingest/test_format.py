import tarfile

import pytest
from filelock import FileLock

from metersift.pipelines.job import reading, writing
from metersift.store.queues import published_months
from tests.helpers import DATA, MONTH, contents


@pytest.fixture
def format_1(tmp_path):
    with tarfile.open(DATA / "workspace-format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "workspace"


def test_format_1_is_read_as_it_is_while_another_run_holds_the_lock(format_1):
    with FileLock(format_1 / ".lock"):
        before = contents(format_1)
        job = reading(format_1)
        assert len(job.dataset.deliveries) == 3
        for delivery in job.dataset.deliveries:
            assert len(job.dataset.rows(delivery.table)) == delivery.rows_stored > 0
        assert published_months(job.workspace) == [MONTH]
        assert job.workspace.format_version == 1
        assert contents(format_1) == before


def test_the_first_writer_migrates_and_rewrites_no_stored_file(format_1):
    before = contents(format_1)
    (format_1 / ".format.json.draft").write_text('{"format_ver')  # As a killed migration leaves it.
    with writing(format_1) as job:
        assert job.workspace.format_version == 2
    after = contents(format_1)
    assert [name for name in before if before[name] != after[name]] == ["format.json"]
