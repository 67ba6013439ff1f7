# FORWARD
from tests.pipelines.ingest.files import staged_alone as dry_run  # noqa
