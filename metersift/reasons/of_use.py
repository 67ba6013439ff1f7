"""Reasons that a reader can check on the chart: its shape, and its level beside the peers'."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from metersift.common.arrays import ratio
from metersift.language import Language
from metersift.reasons.cause import SHAPE, Cause, Sentence
from metersift.reasons.chart import Chart, clearest_step, deepest_drop

RECENT_MONTHS = 3
# Use is unusual under this multiple of what the customer's past and peers suggest, or over its
# inverse. A level needs a wider gap than a change, since honest homes differ so much in size.
_CHANGE, _LEVEL = 0.75, 0.5
# A change of fewer kWh a month is noise, whatever its share.
_LEAST_KWH = 15
# Use that reaches this share of its old level has come back.
_BACK = 0.8
# Use that drops under this share of a level that it had held has collapsed.
_COLLAPSE = 0.4
# The mean distance, in logs, from the running median.
_ERRATIC = 0.15


def use_causes(chart: Chart, language: Language) -> list[Cause]:
    """A cause for each shape, of which a chart gets the first that fits, and one for its level."""
    causes, is_described = [], np.zeros(len(chart.own), bool)
    for shape in (_fall, _zeros, _rise, _low_months, _swings):
        cause = shape(chart, language)
        causes.append(replace(cause, applies=cause.applies & ~is_described))
        is_described |= cause.applies
    return [*causes, _level(chart, language)]


def _fall(chart: Chart, language: Language) -> Cause:
    step = clearest_step(chart, is_fall=True)
    lost = step.before - step.after
    expected = step.before * np.fmin(step.peers_ratio, 1)
    is_unusual = step.is_found & (step.after < _CHANGE * expected) & (lost >= _LEAST_KWH)
    halfway = (step.before + step.after) / 2
    is_back = chart.own >= np.minimum(halfway, _BACK * step.before)[:, None]
    has_stayed = chart.count(step.is_after & is_back) == 0
    # One bill touches a calendar month more than it is long.
    may_be_one_bill = chart.count(step.is_after) <= chart.months_a_bill + 1

    def sentence(row: int) -> str:
        share = round(100 * lost[row] / step.before[row])
        words = {
            "share": min(share, 99) if step.after[row] > 0 else share,
            "month": language.month(step.first_month[row]),
            "peers": _peers_change(step.peers_ratio[row], language),
        }
        if may_be_one_bill[row]:
            return language.say(
                "Use fell {share} % from {month}, too recently to say if it lasts; {peers}.",
                **words,
            )
        if has_stayed[row]:
            return language.say(
                "Use fell {share} % from {month} and stayed down; {peers}.", **words
            )
        return language.say("Use fell {share} % on average from {month}; {peers}.", **words)

    restored = chart.inputs_with(chart.own + lost[:, None], step.is_after)
    return Cause(SHAPE, is_unusual, restored, sentence)


def _rise(chart: Chart, language: Language) -> Cause:
    step = clearest_step(chart, is_fall=False)
    gained = step.after - step.before
    expected = step.before * np.fmax(step.peers_ratio, 1)
    is_unusual = step.is_found & (_CHANGE * step.after > expected) & (gained >= _LEAST_KWH)
    # A mean over months of collapse and months of none would make the recovery look like growth.
    drop, now = deepest_drop(chart), chart.mean(chart.own, chart.latest(1))
    has_collapsed = (drop.low < _COLLAPSE * drop.high) & (drop.high - drop.low >= _LEAST_KWH)

    def sentence(row: int) -> str:
        if has_collapsed[row]:
            return language.say(
                "Use collapsed from {high} to {low} kWh a month by {month}, and is now {now}.",
                high=language.number(drop.high[row]),
                low=language.number(drop.low[row]),
                month=language.month(drop.month[row]),
                now=language.number(now[row]),
            )
        return language.say(
            "Use rose from {before} to {after} kWh a month from {month}; {peers}.",
            before=language.number(step.before[row]),
            after=language.number(step.after[row]),
            month=language.month(step.first_month[row]),
            peers=_peers_change(step.peers_ratio[row], language),
        )

    levelled = chart.inputs_with(chart.own + gained[:, None], ~step.is_after)
    return Cause(SHAPE, is_unusual, levelled, sentence)


def _peers_change(peers_ratio: float, language: Language) -> str:
    if np.isnan(peers_ratio):
        return language.say("there are no similar customers to compare")
    share = round(100 * (peers_ratio - 1))
    if share > 0:
        return language.say("similar customers rose {share} %", share=language.number(share))
    if share < 0:
        return language.say("similar customers fell {share} %", share=-share)
    return language.say("similar customers did not change")


def _zeros(chart: Chart, language: Language) -> Cause:
    is_zero = chart.own == 0
    zeros, months = chart.count(is_zero), chart.count()
    when_used = np.where(zeros < months, chart.mean(chart.own, ~is_zero), chart.mean(chart.peers))

    def sentence(row: int) -> str:
        return language.say(
            "No use was recorded in {count} of {months} months.",
            count=zeros[row],
            months=months[row],
        )

    return Cause(SHAPE, zeros > 0, chart.inputs_with(when_used[:, None], is_zero), sentence)


def _low_months(chart: Chart, language: Language) -> Cause:
    """A dip that ended, or use that goes on and off."""
    limit = np.round(np.quantile(chart.unbroken, 0.75, axis=1) / 2)
    is_low = chart.own < limit[:, None]
    lows, months = chart.count(is_low), chart.count()
    usual = chart.mean(chart.own, ~is_low)
    is_season = chart.mean(chart.peers, is_low) < _CHANGE * chart.mean(chart.peers, ~is_low)
    is_unusual = (lows > 0) & (lows < months) & (limit >= _LEAST_KWH) & ~is_season

    def sentence(row: int) -> str:
        return language.say(
            "Use was under {limit} kWh in {count} of {months} months, "
            "and averaged {usual} in the others.",
            limit=language.number(limit[row]),
            count=lows[row],
            months=months[row],
            usual=language.number(usual[row]),
        )

    return Cause(SHAPE, is_unusual, chart.inputs_with(usual[:, None], is_low), sentence)


def _swings(chart: Chart, language: Language) -> Cause:
    padded = np.pad(chart.unbroken, ((0, 0), (2, 2)), mode="edge")
    smooth = np.median(sliding_window_view(padded, 5, axis=1), axis=2)
    roughness = np.abs(np.log1p(chart.unbroken) - np.log1p(smooth)).mean(axis=1)
    low, high = chart.unbroken.min(axis=1), chart.unbroken.max(axis=1)

    def sentence(row: int) -> str:
        return language.say(
            "Use swings between {low} and {high} kWh a month.",
            low=language.number(low[row]),
            high=language.number(high[row]),
        )

    is_unusual = (roughness > _ERRATIC) & (high - low >= _LEAST_KWH)
    return Cause(SHAPE, is_unusual, chart.inputs_with(smooth), sentence)


def _level(chart: Chart, language: Language) -> Cause:
    """Far from the peers now, and on that side of them before: a new gap is a change."""
    is_recent = chart.latest(RECENT_MONTHS)
    now = ratio(chart.mean(chart.own, is_recent), chart.mean(chart.peers, is_recent))
    overall = ratio(chart.mean(chart.own), chart.mean(chart.peers))
    is_low = (now < _LEVEL) & (overall < _CHANGE) & (overall > 0)
    is_high = (now > 1 / _LEVEL) & (overall > 1 / _CHANGE)
    like_peers = chart.inputs_with(ratio(chart.own, overall[:, None]))
    return Cause("level", is_low | is_high, like_peers, recent_use(chart, language))


def recent_use(chart: Chart, language: Language) -> Sentence:
    is_recent = chart.latest(RECENT_MONTHS)
    own, peers = chart.mean(chart.own, is_recent), chart.mean(chart.peers, is_recent)
    months = chart.count(is_recent)

    def sentence(row: int) -> str:
        return language.say_count(
            "Used {own} kWh in the last month read; similar customers used {peers}.",
            "Used {own} kWh a month in the last {count} months read; "
            "similar customers used {peers}.",
            int(months[row]),
            own=language.number(own[row]),
            peers=language.number(peers[row]),
        )

    return sentence
