"""Training a recipe, judging it, and registering it."""

import json
from dataclasses import dataclass

import yaml

from metersift.common.errors import TrackingError
from metersift.common.months import Month
from metersift.evaluation.examples import Examples
from metersift.evaluation.promotion import Decision, against_champion
from metersift.modelling import training as method
from metersift.modelling.assessment import Assessment, assess, contest
from metersift.modelling.training import Training
from metersift.reports.charts import grid_heat_map, ranking_curves
from metersift.reports.pages import render
from metersift.settings.recipes import Recipe
from metersift.stages.examples import build_examples, labelled_visits, load_examples
from metersift.stages.job import Job, log
from metersift.store.files import code_version, digest_of
from metersift.tracking.experiments import log_training
from metersift.tracking.tracker import TRAINING


@dataclass(frozen=True)
class Registered:
    version: int
    decision: Decision
    figures: dict[str, dict[str, float]]
    card: str


def train_and_register(job: Job, recipe: Recipe, until: Month | None = None) -> Registered:
    """Training from start to end, for callers that run no flow."""
    training = search_and_fit(job, recipe, build_examples(job, until))
    assessment = evaluate(job, training)
    decision = challenge_champion(job, training, assessment.decision, until)
    return register(job, training, assessment, decision, until)


def search_and_fit(job: Job, recipe: Recipe, examples: Examples) -> Training:
    training = method.train(recipe, examples, job.settings, job.run)
    for note in training.notes:
        log.info("%s", note)
    (C, gamma), metric = training.best.candidate, recipe.search.metric
    log.info(
        f"Best of {len({trial.candidate for trial in training.trials})} candidates: C={C:.3g}, "
        f"gamma={f'{gamma:.3g}' if gamma else 'auto'}, "
        f"cross-validated {metric} {training.best.mean(metric):.3f}."
    )
    return training


def evaluate(job: Job, training: Training) -> Assessment:
    assessment = assess(training, job.settings.train.seed)
    for leak in assessment.leaks:
        log.warning("%s", leak)
    return assessment


def challenge_champion(
    job: Job, training: Training, so_far: Decision, until: Month | None
) -> Decision:
    champion = job.registry.champion()
    if champion is None or not so_far.is_promoted:
        return so_far
    try:
        model, rows = job.registry.load(champion), training.held_out
        if model.spec != rows.spec or not set(model.typical) <= set(rows.inputs):
            rows = load_examples(job.dataset, model.spec, until, job.settings, job.run)
        played = contest(training, model, champion.number, rows)
    except TrackingError:
        raise
    except Exception as error:
        reason = f"It could not be compared with version {champion.number}: {error}"
        return Decision(False, reason, so_far.figures)
    return against_champion(so_far, played, job.settings.train.promotion_tolerance)


def register(
    job: Job, training: Training, assessment: Assessment, decision: Decision, until: Month | None
) -> Registered:
    recipe, held_out, figures = training.recipe, training.held_out, assessment.figures["model"]
    month = until or Month(held_out.month.max())
    card = render("model_card.md", training=training, assessment=assessment, decision=decision)
    rankings = {"model": training.held_out_score} | assessment.baseline_scores
    tags = {"recipe": recipe.name, "month": month, "outcomes": _outcomes_digest(job, until)}
    origin = {"kind": "training", "code_version": code_version(), "prefect_run": job.flow_run_id}
    with job.tracker.run(TRAINING, f"{recipe.name} {month}", tags | origin) as run:
        log_training(run, training, assessment)
        run.trace_to(list(job.dataset.deliveries))
        run.describe(card)
        run.attach(
            {
                "model_card.md": card,
                "recipe.yaml": yaml.safe_dump(recipe.model_dump(), sort_keys=False),
                "decision.json": json.dumps(vars(decision), indent=1),
                "grid.png": grid_heat_map(training.trials, recipe.search.metric),
                "holdout_curves.png": ranking_curves(
                    held_out.is_fraud, rankings, assessment.probability
                ),
            }
        )
        tags |= {"passed_gate": decision.is_promoted, "decision": decision.reason}
        tags |= {
            f"holdout_{name}": f"{figures[name]:.4f}" for name in ("roc_auc", "average_precision")
        }
        tags |= {f"gate_{name}": f"{value:.4g}" for name, value in decision.figures.items()}
        version = job.registry.register(run, training.model, card, tags)
        run.log(tags={"model_version": version, "promoted": decision.is_promoted})
        if decision.is_promoted:
            job.registry.promote(version)
    # Set last: a version without it was cut off, and does not count as this month's training.
    job.registry.tag(version, "settled", True)
    verdict = "is the champion" if decision.is_promoted else "is registered, not promoted"
    log.info(f"Model version {version} {verdict}. %s", decision.reason)
    return Registered(version, decision, assessment.figures, card)


def _outcomes_digest(job: Job, until: Month | None) -> str:
    visits = labelled_visits(job.dataset, until, job.settings)
    return digest_of(len(visits), (visits["outcome"] == "fraud").sum())


def is_training_due(job: Job, month: Month) -> bool:
    """With new outcomes: at once if there is no champion, otherwise every few months."""
    settings, versions = job.settings.train, job.registry.versions()
    frauds = (labelled_visits(job.dataset, month, job.settings)["outcome"] == "fraud").sum()
    if frauds < settings.fewest_frauds:
        return False
    own = [
        v.tags for v in versions if v.tags.get("recipe") == settings.recipe and "settled" in v.tags
    ]
    if not own:
        return True
    is_old = (
        month - max(Month.parse(tags["month"]) for tags in own) >= settings.retrain_every_months
    )
    has_champion = any(version.is_champion for version in versions)
    return (is_old or not has_champion) and own[-1]["outcomes"] != _outcomes_digest(job, month)
