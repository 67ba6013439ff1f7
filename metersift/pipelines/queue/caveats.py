"""What the readers of a queue should know about it, in their language."""

from collections.abc import Iterator, Sequence

from metersift.common.findings import Finding
from metersift.common.measurements import Shift
from metersift.common.months import Month
from metersift.dispatch.selection import called_visits
from metersift.evaluation.drift import FAR, SHIFTED
from metersift.features.gaps import MISSING_MONTHS
from metersift.language import Language
from metersift.modelling.model import TheftModel
from metersift.pipelines.queue.planning import Planned
from metersift.settings.sections import QueueSettings


def about_the_model(
    model: TheftModel, trained_through: str | None, month: Month, language: Language
) -> Iterator[Finding]:
    if model.calibration is None:
        text = language.say(
            "Uncalibrated: there is no champion model yet, so customers are ranked by how unusual "
            "their use is, and have no probability. Ingest these visits' outcomes to train one."
        )
        yield Finding("uncalibrated", "warning", text)
    elif model.ignores_gaps and MISSING_MONTHS not in model.spec.exclude:
        text = language.say(
            "Only {share} of the inspected customers had a month missing; far more of these do. "
            "Missing months are filled in, and count for nothing.",
            share=language.percent(model.gap_share, 1),
        )
        yield Finding("gaps_ignored", "warning", text)
    if trained_through and Month.parse(trained_through) > month:
        text = language.say(
            "The model was trained on data through {month}, so this is no backtest.",
            month=trained_through,
        )
        yield Finding("model_from_later", "info", text)


def about_the_plan(
    planned: Planned, settings: QueueSettings, language: Language
) -> Iterator[Finding]:
    queue = planned.plan.queue
    if len(queue) < settings.capacity:
        text = language.say(
            "Only {filled} of {capacity} visits can be filled.",
            filled=language.number(len(queue)),
            capacity=language.number(settings.capacity),
        )
        yield Finding("short_queue", "warning", text)
    zones = set(queue["zone"].dropna().str.lower())
    if absent := [z for z, most in settings.zone_quotas.items() if most and z.lower() not in zones]:
        text = language.say(
            "These zones have a quota and no entry; check their spelling: {zones}.",
            zones=", ".join(absent),
        )
        yield Finding("unused_quota", "info", text)
    if waiting := planned.candidates.counts["must_visit"] - int(queue["called_for"].count()):
        text = language.say(
            "Events and relapses may take {most} visits (queue.must_visit_share). "
            "Left for a later queue: {waiting}.",
            most=language.number(called_visits(settings)),
            waiting=language.number(waiting),
        )
        yield Finding("must_visits_waiting", "warning", text, waiting)


def about_drift(shifts: Sequence[Shift], language: Language) -> Iterator[Finding]:
    def beyond(limit: float, indices: dict[str, float | None]) -> str:
        large = {name: index for name, index in indices.items() if (index or 0) > limit}
        return ", ".join(f"{language.say(n)} ({language.number(i, 2)})" for n, i in large.items())

    if listed := beyond(FAR, {each.name: each.from_training for each in shifts}):
        text = language.say(
            "These customers differ widely from those the model learned from, in {listed}. "
            "Trust its probabilities less, and watch the random visits.",
            listed=listed,
        )
        yield Finding("far_from_training", "warning", text)
    if listed := beyond(SHIFTED, {each.name: each.from_last_month for each in shifts}):
        text = language.say(
            "Since the last queue there is a marked change in {listed}. Check the latest export.",
            listed=listed,
        )
        yield Finding("shift_from_last_month", "warning", text)
