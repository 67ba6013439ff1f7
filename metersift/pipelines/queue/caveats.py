"""What the readers of a queue should know about it, in their language."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from metersift.common.measurements import Shift
from metersift.common.months import Month
from metersift.evaluation.drift import FAR, SHIFTED
from metersift.features.series import MISSING_MONTHS
from metersift.findings import Finding
from metersift.findings import queue as kinds
from metersift.findings.queue import said_in
from metersift.language import Language
from metersift.modelling.model import TheftModel
from metersift.pipelines.queue.inputs import QueueInputs
from metersift.pipelines.queue.planning import Planned
from metersift.ranking.selection import called_visits
from metersift.settings.sections import QueueSettings


def about_the_orders(inputs: QueueInputs, language: Language) -> Iterator[Finding]:
    if not inputs.changes_orders:
        yield said_in(language, kinds.ORDERS_UNCHANGED)
    elif closed := int((inputs.exclusions["list"] == "closed").sum()):
        yield said_in(language, kinds.REPLANNED, closed=language.number(closed))


def about_the_model(
    model: TheftModel, trained_through: str | None, month: Month, language: Language
) -> Iterator[Finding]:
    if model.calibration is None:
        yield said_in(language, kinds.UNCALIBRATED)
    elif model.ignores_gaps and MISSING_MONTHS not in model.spec.exclude:
        yield said_in(language, kinds.GAPS_IGNORED, share=language.percent(model.gap_share, 1))
    if trained_through and Month.parse(trained_through) > month:
        yield said_in(language, kinds.MODEL_FROM_LATER, month=trained_through)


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


def about_drift(shifts: Sequence[Shift], language: Language) -> Iterator[Finding]:
    def beyond(limit: float, indices: dict[str, float | None]) -> str:
        large = {name: index for name, index in indices.items() if (index or 0) > limit}
        return ", ".join(f"{language.say(n)} ({language.number(i, 2)})" for n, i in large.items())

    if listed := beyond(FAR, {each.name: each.from_training for each in shifts}):
        yield said_in(language, kinds.FAR_FROM_TRAINING, listed=listed)
    if listed := beyond(SHIFTED, {each.name: each.from_last_month for each in shifts}):
        yield said_in(language, kinds.SHIFT_FROM_LAST_MONTH, listed=listed)
