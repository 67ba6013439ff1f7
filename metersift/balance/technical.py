"""The energy that wires and transformers turn into heat, from nameplates or a stated share."""

import numpy as np

from metersift.balance.network import NOWHERE, Network, Tree
from metersift.common.arrays import Array, ratio
from metersift.settings.balance import BalanceSettings

_POWER_FACTOR = 0.92
# Copper loss goes with the square of the load, whose mean is this many times the mean's square.
_LOAD_FORM = 1.3
# For a transformer with no nameplate losses: by its rating or, with none, by its energy.
_USUAL_NO_LOAD_W_PER_KVA, _USUAL_LOAD_W_PER_KVA = 3.5, 16
_USUAL_TRANSFORMER_SHARE = 0.02
# Standard errors, as shares of the loss.
_ASSUMED_ERROR, _STATED_ERROR = 0.4, 0.2


def technical_losses(
    network: Network, tree: Tree, carried_kwh: Array, settings: BalanceSettings
) -> tuple[Array, Array]:
    """All technical loss below each asset's meter, and its standard error.

    A stated share covers everything below the meter, and so replaces the estimate.
    """
    kind = network.latest()["kind"]
    wire_share = kind.map(settings.wire_loss_share.model_dump()).to_numpy(float)
    wires = wire_share[:, None] * carried_kwh
    is_transformer = (kind == "transformer").to_numpy()[:, None]
    windings = np.where(is_transformer, _iron_and_copper(network, carried_kwh), 0)
    if settings.transformer_meter_side == "low_voltage":
        windings = _moved_to_parents(windings, tree)
    stated = network.by_month("technical_loss_share") * carried_kwh
    error = _ASSUMED_ERROR * wires + _STATED_ERROR * windings
    return tree.total(wires + windings, stated), tree.total(error, _STATED_ERROR * stated)


def _iron_and_copper(network: Network, carried_kwh: Array) -> Array:
    hours = 24 * network.month_days
    kva = network.by_month("rated_kva")
    no_load_w = _filled(network.by_month("no_load_loss_w"), _USUAL_NO_LOAD_W_PER_KVA * kva)
    load_w = _filled(network.by_month("load_loss_w"), _USUAL_LOAD_W_PER_KVA * kva)
    loading = ratio(carried_kwh / hours, _POWER_FACTOR * kva)
    half_usual = _USUAL_TRANSFORMER_SHARE / 2 * carried_kwh
    iron = _filled(no_load_w * hours / 1000, half_usual)
    copper = _filled(load_w * _LOAD_FORM * loading**2 * hours / 1000, half_usual)
    is_in_service = (network.by_month("since_month") <= network.months) | (carried_kwh > 0)
    return np.where(is_in_service, iron + copper, 0)


def _moved_to_parents(values: Array, tree: Tree) -> Array:
    moved = np.zeros(values.shape)
    asset, month = np.nonzero(tree.parent != NOWHERE)
    np.add.at(moved, (tree.parent[asset, month], month), values[asset, month])
    return moved


def _filled(values: Array, otherwise: Array) -> Array:
    return np.where(np.isnan(values), otherwise, values)
