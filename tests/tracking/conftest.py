import shutil
import tarfile

import pytest

from metersift.pipelines.job import reading
from tests import helpers


@pytest.fixture(scope="session")
def format_1_workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(helpers.DATA / "workspace-format-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "workspace"


@pytest.fixture
def old_job(format_1_workspace, tmp_path):
    """A job on a copy of release 0.1's workspace, which has two model versions."""
    return reading(shutil.copytree(format_1_workspace, tmp_path / "Energía Sur"))
