"""Training a recipe, judging it, and registering it."""

import json
from dataclasses import dataclass, replace

from metersift.common.errors import TrackingError
from metersift.common.months import Month
from metersift.evaluation.examples import Examples
from metersift.evaluation.leaks import Leak
from metersift.evaluation.promotion import Decision, HeadToHead, decide
from metersift.modelling import training as method
from metersift.modelling.assessment import Assessment, assess, challenger_of, head_to_head
from metersift.modelling.training import Training
from metersift.pipelines.job import Job, log
from metersift.pipelines.train.examples import labelled_visits, load_examples
from metersift.pipelines.train.leaks import examples_without_leaks
from metersift.pipelines.train.withdrawn import has_lost_its_outcomes, retire_unsound_champion
from metersift.reports.pages import render
from metersift.reports.training import grid_heat_map, ranking_curves
from metersift.settings import yaml_text
from metersift.settings.recipes import Recipe
from metersift.store.files import code_version, digest_of
from metersift.tracking.experiments import log_training
from metersift.tracking.registry import Version
from metersift.tracking.tracker import TRAINING

_ALARMS_TAG = "leak_alarms"
# Set last: a version without it was cut off, and does not count as its month's training.
_FINISHED_TAG = "settled"


@dataclass(frozen=True)
class Registered:
    version: int
    decision: Decision
    figures: dict[str, dict[str, float]]
    card: str

    @property
    def verdict(self) -> str:
        role = "the champion" if self.decision.is_promoted else "registered, not promoted"
        return f"Model version {self.version} is {role}."


def train_and_register(job: Job, recipe: Recipe, until: Month | None = None) -> Registered:
    """Learns from the outcomes up to `until`. The new version is promoted if it earns that."""
    retire_unsound_champion(job)
    examples, left_out = examples_without_leaks(job, until, recipe.functions)
    training = job.step(search_and_fit, job, recipe, examples)
    training = replace(training, notes=[*map(str, left_out), *training.notes])
    assessment = job.step(evaluate, training)
    decision = job.io_step(challenge_champion, job, training, assessment, until, left_out)
    registered = job.io_step(register, job, training, assessment, decision, until)
    job.operator.show("model-card", registered.card)
    job.operator.headline(registered.verdict)
    return registered


def search_and_fit(job: Job, recipe: Recipe, examples: Examples) -> Training:
    training = method.train(recipe, examples, job.settings, job.run)
    for note in training.notes:
        log.info("%s", note)
    (C, gamma), metric = training.best.candidate, recipe.search.metric
    if recipe.is_svm:
        log.info(
            f"Best of {len({trial.candidate for trial in training.trials})} candidates: "
            f"C={C:.3g}, gamma={f'{gamma:.3g}' if gamma else 'auto'}, "
            f"cross-validated {metric} {training.best.mean(metric):.3f}."
        )
    return training


def evaluate(training: Training) -> Assessment:
    assessment = assess(training)
    for leak in assessment.leaks:
        log.warning("%s", leak)
    return assessment


def challenge_champion(
    job: Job, training: Training, assessment: Assessment, until: Month | None, left_out: list[Leak]
) -> Decision:
    challenger, champion = challenger_of(training, assessment), job.registry.champion()
    # A leaking column that is still here was kept on purpose, and so were the alarms it raises.
    if any(leak.column for leak in assessment.leaks):
        challenger = replace(challenger, alarms=[])
    if champion is None:
        return decide(challenger, None, job.settings.train.promotion_tolerance)
    try:
        played = _contest_with(job, champion, training, until)
    except TrackingError:
        raise
    except Exception as error:
        # The champion may run an analyst's own functions, which can fail in any way.
        return Decision(False, f"It could not be compared with version {champion.number}: {error}")
    # A champion that learned a leak would win by it, on any past visits.
    is_fair = not any(leak.name in played.champions_alarms for leak in left_out)
    return decide(challenger, played if is_fair else None, job.settings.train.promotion_tolerance)


def _contest_with(
    job: Job, champion: Version, training: Training, until: Month | None
) -> HeadToHead:
    model, rows = job.load_model(champion.number), training.examples
    assert model
    if model.spec != rows.spec or not set(model.typical) <= set(rows.inputs):
        rows = load_examples(job.dataset, model.spec, until, job.settings, job.run)
    alarms = json.loads(champion.tags.get(_ALARMS_TAG, "null"))
    return head_to_head(training, model, champion.number, rows, alarms)


def register(
    job: Job, training: Training, assessment: Assessment, decision: Decision, until: Month | None
) -> Registered:
    recipe = training.recipe
    month = until or Month(training.held_out.month.max())
    card = render("model_card.md", training=training, assessment=assessment, decision=decision)
    tags = {"recipe": recipe.name, "month": month, "outcomes": _outcomes_digest(job, until)}
    origin = {"kind": "training", "code_version": code_version(), "prefect_run": job.flow_run_id}
    with job.tracker.run(TRAINING, f"{recipe.name} {month}", tags | origin) as run:
        log_training(run, training, assessment)
        run.trace_to(list(job.dataset.deliveries))
        run.describe(card)
        run.attach({"model_card.md": card} | _evidence(training, assessment, decision))
        tags |= _verdict_tags(assessment, decision)
        version = job.registry.register(run, training.model, card, tags)
        run.log(tags={"model_version": version, "promoted": decision.is_promoted})
        if decision.is_promoted:
            job.registry.promote(version, reason=decision.reason, by="training")
    job.registry.tag(version, _FINISHED_TAG, True)
    registered = Registered(version, decision, assessment.figures, card)
    log.info("%s %s", registered.verdict, decision.reason)
    return registered


def _evidence(
    training: Training, assessment: Assessment, decision: Decision
) -> dict[str, str | bytes]:
    recipe, is_fraud = training.recipe, training.held_out.is_fraud
    rankings = {"model": training.held_out_score} | assessment.baseline_scores
    files: dict[str, str | bytes] = {
        "recipe.yaml": yaml_text.dump(recipe.model_dump()),
        "decision.json": json.dumps(vars(decision), indent=1),
        "holdout_curves.html": ranking_curves(is_fraud, rankings, assessment.probability),
    }
    if len(training.trials) > 1:
        files["grid.svg"] = grid_heat_map(training.trials, recipe.search.metric)
    return files


def _verdict_tags(assessment: Assessment, decision: Decision) -> dict[str, object]:
    figures = assessment.figures["model"]
    return {
        "decision": decision.reason,
        **{f"holdout_{name}": f"{figures[name]:.4f}" for name in ("roc_auc", "average_precision")},
        **{f"promotion_{name}": f"{value:.4g}" for name, value in decision.figures.items()},
        _ALARMS_TAG: json.dumps([leak.name for leak in assessment.leaks], ensure_ascii=False),
    }


def _outcomes_digest(job: Job, until: Month | None) -> str:
    visits = labelled_visits(job.dataset, until, job.settings)
    return digest_of(len(visits), (visits["outcome"] == "fraud").sum())


def is_training_due(job: Job, month: Month) -> bool:
    """With new outcomes: at once if there is no champion, otherwise every few months."""
    settings, versions = job.settings.train, job.registry.versions()
    sound = [each for each in versions if not has_lost_its_outcomes(job.workspace, each.created_at)]
    finished = [each.tags for each in sound if _FINISHED_TAG in each.tags]
    earlier = [tags for tags in finished if tags.get("recipe") == settings.recipe]
    if earlier and any(version.is_champion for version in versions):
        months_since = month - max(Month.parse(tags["month"]) for tags in earlier)
        if months_since < settings.retrain_every_months:
            return False
    frauds = (labelled_visits(job.dataset, month, job.settings)["outcome"] == "fraud").sum()
    if frauds < settings.fewest_frauds:
        return False
    return not earlier or earlier[-1]["outcomes"] != _outcomes_digest(job, month)
