from metersift.common.months import Month
from metersift.pipelines.train.pipeline import Registered
from metersift.settings.recipes import load_recipe
from metersift.tasks.flows import job_flow
from metersift.tasks.job import started
from metersift.tasks.training import (
    build_examples,
    challenge_champion,
    evaluate,
    register,
    search_and_fit,
    show_model_card,
)


@job_flow
def train(
    recipe: str = "",
    until: str | int = "",
    workspace: str | None = None,
    overrides: list[str] | None = None,
) -> Registered:
    """Search, evaluate and register a model, and promote it if it earns that.

    Args:
        recipe: A recipe's name. Leave it empty for the one in the settings.
        until: The last month of inspections to learn from, as YYYY-MM.
        workspace: Leave it empty for the served workspace.
        overrides: Settings for this run, each as section.key=value.
    """
    with started("train", workspace, overrides) as job:
        last_month = Month.parse(until) if until else None
        chosen = load_recipe(recipe or job.settings.train.recipe, job.workspace.root)
        examples = build_examples(job, last_month, chosen.functions)
        training = search_and_fit(job, chosen, examples)
        assessment = evaluate(training)
        decision = challenge_champion(job, training, assessment, last_month)
        registered = register(job, training, assessment, decision, last_month)
        show_model_card(registered)
        return registered
