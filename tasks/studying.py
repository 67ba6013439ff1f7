"""The stages of a study, as tasks."""

from metersift.pipelines.train import study as studying
from metersift.tasks.runners import io_step, step

prepare_study = step(studying.prepare_study)
run_cells = step(studying.run_cells)
write_study = io_step(studying.write_study)
