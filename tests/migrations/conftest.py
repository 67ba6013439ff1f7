import shutil

import pytest

from tests import helpers


@pytest.fixture
def stored_in(tmp_path):
    """Unpacks the simulated workspace that a release of this format stored."""

    def unpack(format_version, name="opened"):
        archive = helpers.DATA / f"workspace-format-{format_version}.tar.xz"
        shutil.unpack_archive(archive, tmp_path / name, filter="data")
        return tmp_path / name / "workspace"

    return unpack
