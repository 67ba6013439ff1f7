"""The stages that make a queue, as tasks."""

from metersift.stages import planning, queue_inputs, scoring
from metersift.tasks.runners import io_step, step

gather_inputs = io_step(queue_inputs.gather_inputs)
recall_inputs = io_step(queue_inputs.recall_inputs)
load_model = io_step(scoring.load_model)
score_customers = step(scoring.score_customers)
plan_visits = step(planning.plan_visits)
validate_queue = step(planning.validate_queue)
