import pytest

from metersift.common.errors import MetersiftError
from metersift.pipelines.queue.publishing import require_same_queue
from metersift.store.queues import manifest_in, queue_folder
from tests.helpers import MONTH


@pytest.mark.parametrize(
    ("changed", "cause"),
    [({}, "the same release"), ({"code_version": "9.9"}, "differently in 9.9")],
)
def test_a_refusal_blames_an_upgrade_only_after_one(job, changed, cause):
    folder = queue_folder(job.workspace, MONTH)
    again = manifest_in(folder).model_copy(update={"queue_sha256": "other", **changed})
    with pytest.raises(MetersiftError, match=cause):
        require_same_queue(job, folder, again)
