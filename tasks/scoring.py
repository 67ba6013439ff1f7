"""The stages that make a queue, as tasks."""

from metersift.pipelines.queue import inputs, planning, scoring
from metersift.tasks.runners import io_step, step

gather_inputs = io_step(inputs.gather_inputs)
recall_inputs = io_step(inputs.recall_inputs)
load_model = io_step(scoring.load_model)
score_customers = step(scoring.score_customers)
plan_visits = step(planning.plan_visits)
validate_queue = step(planning.validate_queue)
