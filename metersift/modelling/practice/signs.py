"""What the trees see of a customer: the shape of their bills, and how their area's loss fits it."""

import numpy as np

from metersift.common.arrays import Array, ratio
from metersift.features import columns
from metersift.features.falls import Falls, falls_in
from metersift.features.series import Aligned
from metersift.modelling.day_one import net_of_season
from metersift.modelling.practice.copies import AreaLosses

RECENT_MONTHS = 3
# Added to use and to errors, so that next to nothing divides nothing.
_TRICKLE, _LEAST_ERROR = 0.5, 0.03
NO_METER = -99


def usual_use(series: Aligned) -> Array:
    return series.use.mean(axis=0) + _TRICKLE


def signs_of(series: Aligned, is_exporting: Array, losses: AreaLosses | None) -> tuple[Array, int]:
    """Customers by signs, and how many of the signs, from the first, need no supply meter."""
    falls = falls_in(net_of_season(series))
    of_bills = [is_exporting, *_of_bills(series, falls)]
    of_areas = list(_of_areas(series, falls, losses.last(len(series.use)))) if losses else []
    return np.array([*of_bills, *of_areas], np.float32).T, len(of_bills)


def _of_bills(series: Aligned, falls: Falls) -> list[Array]:
    own, peers = columns.log_use(series.use), columns.log_use(series.peer_use)
    level = [own.mean(axis=0), own.min(axis=0), own.max(axis=0), own.std(axis=0)]
    gap = own - peers
    beside_peers = [peers.mean(axis=0), gap.mean(axis=0), gap.max(axis=0)]

    shape = gap - gap.mean(axis=0)
    in_order, change = np.sort(shape, axis=0), np.diff(shape, axis=0)
    first, recent = shape[:RECENT_MONTHS].mean(axis=0), shape[-RECENT_MONTHS:].mean(axis=0)
    trend = np.linspace(-1, 1, len(shape)) @ shape / len(shape)
    course = [*shape[-RECENT_MONTHS:], first, recent, in_order[-1] - recent, trend]
    spread = [*in_order[[0, 1, len(shape) // 2, -2, -1]], shape.std(axis=0)]
    # Theft that is on and off leaves two levels, and a limit leaves the highest months equal.
    levels = [np.diff(in_order, axis=0).max(axis=0), np.ptp(np.sort(own, axis=0)[-3:], axis=0)]
    steps = [change.min(axis=0), change.max(axis=0), np.median(np.abs(change), axis=0)]
    fall = [falls.months_ago, falls.theft_odds, np.nan_to_num(ratio(falls.after, falls.before))]
    return [*level, *beside_peers, *course, *spread, *levels, *steps, *fall]


def _of_areas(series: Aligned, falls: Falls, losses: AreaLosses) -> Array:
    """Whether the loss has room for a theft, and how well each kind of theft would explain it."""
    is_known = ~np.isnan(losses.lost)
    lost, load, noise = (
        np.where(is_known, each, 0) for each in (losses.lost, losses.load, losses.noise)
    )
    use, peer_use = (each[-len(lost) :] for each in (series.use, series.peer_use.clip(1e-6)))
    has_fallen = np.arange(len(use), 0, -1)[:, None] <= falls.months_ago

    def mean(values: Array, months: Array = is_known) -> Array:
        return (values * months).sum(axis=0) / months.sum(axis=0).clip(1)

    def beyond_the_load(values: Array) -> Array:
        """Wires and connections on no account lose in step with the load, so that says little."""
        return values - load * mean(values * load) / mean(load**2).clip(1e-6)

    rest, error = beyond_the_load(lost), mean(noise) + _LEAST_ERROR
    usual, usual_load = mean(use) + _TRICKLE, mean(load) + _TRICKLE
    lately = mean(lost, is_known & has_fallen)
    least = np.where(is_known, lost, lost.max(axis=0)).min(axis=0)
    signs = [lately / usual, lately / usual_load, least / usual, usual / usual_load, usual / error]
    signs.append(np.sqrt(mean(rest**2)) / error)

    relative = use / peer_use
    under_the_old_level = (peer_use * relative.mean(axis=0) * falls.before - use).clip(0)
    under_the_best = (peer_use * relative.max(axis=0) - use).clip(0)
    for hidden in (use, use * has_fallen, under_the_old_level * has_fallen, under_the_best):
        telling = beyond_the_load(hidden)
        weight = mean(telling * rest) / mean(telling**2).clip(1e-5)
        misfit = mean((rest - weight * telling) ** 2) + error**2 / 2
        certainty = weight * np.sqrt(mean(telling**2) * is_known.sum(axis=0) / misfit)
        signs += [weight, certainty, mean(lost - weight.clip(0) * hidden) / usual_load]
    return np.where(is_known.any(axis=0), signs, NO_METER)
