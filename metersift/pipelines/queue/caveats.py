"""What the readers of a queue should know about it, in their language."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from metersift.common.measurements import Shift
from metersift.common.months import Month
from metersift.evaluation.drift import FAR, SHIFTED
from metersift.features.series import MISSING_MONTHS
from metersift.fieldwork.rechecks import doubted_crews, rechecks_among
from metersift.findings import Finding
from metersift.findings import queue as kinds
from metersift.findings.queue import said_in
from metersift.language import Language
from metersift.pipelines.job import Job
from metersift.pipelines.queue.inputs import QueueInputs
from metersift.pipelines.queue.planning import Planned
from metersift.pipelines.train.examples import labelled_visits
from metersift.ranking.estimates import Estimator
from metersift.ranking.selection import called_visits
from metersift.settings.sections import QueueSettings
from metersift.store.queues import Manifest


def about_the_orders(inputs: QueueInputs, language: Language) -> Iterator[Finding]:
    if not inputs.changes_orders:
        yield said_in(language, kinds.ORDERS_UNCHANGED)
    elif closed := int((inputs.exclusions["list"] == "closed").sum()):
        yield said_in(language, kinds.REPLANNED, closed=language.number(closed))


def about_the_model(
    estimator: Estimator, trained_through: str | None, month: Month, language: Language
) -> Iterator[Finding]:
    model = estimator.model
    if not estimator.is_calibrated:
        yield said_in(language, kinds.UNCALIBRATED)
    elif model.ignores_gaps and MISSING_MONTHS not in model.spec.exclude:
        yield said_in(language, kinds.GAPS_IGNORED, share=language.percent(model.gap_share, 1))
    if trained_through and Month.parse(trained_through) > month:
        yield said_in(language, kinds.MODEL_FROM_LATER, month=trained_through)


def about_the_outcomes(job: Job, inputs: QueueInputs, language: Language) -> Iterator[Finding]:
    """Why a queue has no trained model."""
    if inputs.model_version is not None:
        return
    visits = labelled_visits(inputs.dataset, inputs.month, job.settings)
    frauds, needed = (visits["outcome"] == "fraud").sum(), job.settings.train.fewest_frauds
    counts = {"visits": len(visits), "frauds": frauds, "needed": needed}
    kind = kinds.NO_CHAMPION if frauds < needed else kinds.NO_CHAMPION_YET
    yield said_in(language, kind, **{name: language.number(n) for name, n in counts.items()})


def about_the_crews(
    visits: pd.DataFrame, inputs: QueueInputs, planned: Planned, language: Language
) -> Iterator[Finding]:
    if inputs.campaign:
        return
    rechecks = rechecks_among(inputs.exclusions)
    queued = rechecks.loc[rechecks.index.isin(planned.plan.queue["customer_id"]), "crew"]
    for crew, found, promised in doubted_crews(visits, inputs.month).itertuples():
        yield said_in(
            language,
            kinds.CREW_FINDS_TOO_LITTLE,
            crew=crew,
            found=language.number(found),
            promised=language.number(promised, 1),
            rechecks=language.number((queued == crew).sum()),
        )


def about_the_plan(
    planned: Planned, settings: QueueSettings, language: Language
) -> Iterator[Finding]:
    queue = planned.plan.queue
    if len(queue) < settings.capacity:
        yield said_in(
            language,
            kinds.SHORT_QUEUE,
            filled=language.number(len(queue)),
            capacity=language.number(settings.capacity),
        )
    zones = set(queue["zone"].dropna().str.lower())
    if absent := [z for z, most in settings.zone_quotas.items() if most and z.lower() not in zones]:
        yield said_in(language, kinds.UNUSED_QUOTA, zones=", ".join(absent))
    if waiting := planned.candidates.counts["must_visit"] - int(queue["called_for"].count()):
        note = said_in(
            language,
            kinds.MUST_VISITS_WAITING,
            most=language.number(called_visits(settings)),
            waiting=language.number(waiting),
        )
        yield replace(note, count=waiting)


def about_drift(
    shifts: Sequence[Shift], last: Manifest | None, version: int | None, language: Language
) -> Iterator[Finding]:
    """`last` is the queue before. Distance from training is a warning only where it has grown."""

    def in_words(indices: dict[str, float]) -> str:
        return ", ".join(f"{language.say(n)} ({language.number(i, 2)})" for n, i in indices.items())

    if far := _far_from_training(shifts):
        note = said_in(language, kinds.FAR_FROM_TRAINING, listed=in_words(far))
        # A new model is as far from the customers as the visits that it learned from were picked.
        is_news = (
            last is not None
            and last.model_version == version
            and not far.keys() <= _far_from_training(last.drift).keys()
        )
        yield note if is_news else replace(note, severity="info")
    if moved := {s.name: index for s in shifts if (index := s.from_last_month or 0) > SHIFTED}:
        yield said_in(language, kinds.SHIFT_FROM_LAST_MONTH, listed=in_words(moved))


def _far_from_training(shifts: Sequence[Shift]) -> dict[str, float]:
    return {each.name: index for each in shifts if (index := each.from_training or 0) > FAR}
