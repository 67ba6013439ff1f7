import shutil
import tarfile

import pytest

from metersift.migrations import upgraded
from metersift.pipelines.job import writing
from tests import helpers


@pytest.fixture(scope="session")
def format_1_workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(helpers.DATA / "workspace-format-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return upgraded(folder / "workspace").root


@pytest.fixture
def old_job(format_1_workspace, tmp_path):
    """A job on a copy of a small converted workspace, which has two model versions."""
    with writing(shutil.copytree(format_1_workspace, tmp_path / "Energía Sur")) as job:
        yield job
