"""The stages of training, as tasks."""

from metersift.stages import examples, training
from metersift.tasks import console
from metersift.tasks.runners import io_step, step

is_training_due = io_step(training.is_training_due)
build_examples = step(examples.build_examples)
search_and_fit = step(training.search_and_fit)
evaluate = step(training.evaluate)
challenge_champion = io_step(training.challenge_champion)
register = io_step(training.register)


@io_step
def show_model_card(registered: training.Registered) -> None:
    console.show("model-card", registered.card)
    console.headline(registered.verdict)
