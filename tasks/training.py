"""The stages of training, as tasks."""

from metersift.pipelines.train import examples, pipeline
from metersift.tasks import console
from metersift.tasks.runners import io_step, step

is_training_due = io_step(pipeline.is_training_due)
build_examples = step(examples.build_examples)
search_and_fit = step(pipeline.search_and_fit)
evaluate = step(pipeline.evaluate)
challenge_champion = io_step(pipeline.challenge_champion)
register = io_step(pipeline.register)


@io_step
def show_model_card(registered: pipeline.Registered) -> None:
    console.show("model-card", registered.card)
    console.headline(registered.verdict)
