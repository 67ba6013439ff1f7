"""Each asset's energy account by month: what went in, what was billed, and what is left."""

from dataclasses import dataclass

import numpy as np

from metersift.balance.billed import BilledTotals
from metersift.balance.metering import Supply
from metersift.balance.network import Arrays, Network, Tree
from metersift.common.arrays import Array, ratio
from metersift.settings.sections import BalanceSettings

# An uncertainty is this many standard errors.
STANDARD_ERRORS = 2
# No loss is given for a month in which more of the use than this is doubtful.
_MOST_DOUBT = 0.5
# As a share of a month's billed energy.
_MANY_OPENINGS = 0.03
# The parts of the meters' and the estimates' errors that are the same from month to month.
_LASTING_METER_ERROR, _LASTING_ESTIMATE_ERROR = 0.5, 0.1

_POWER_FACTOR = 0.92
# Copper loss goes with the square of the load, whose mean is this many times the mean's square.
_LOAD_FORM = 1.3
# For a transformer with no nameplate losses: by its rating or, with none, by its energy.
_USUAL_NO_LOAD_W_PER_KVA, _USUAL_LOAD_W_PER_KVA = 3.5, 16
_USUAL_TRANSFORMER_SHARE = 0.02
# Standard errors, as shares of the loss.
_ASSUMED_ERROR, _STATED_ERROR = 0.4, 0.2


@dataclass(frozen=True)
class Errors(Arrays):
    """What makes an unexplained figure unsure. Each part adds up over assets.

    The `lasting` ones are the same every month, so a longer window does not shrink them. So is the
    use of the `unplaced` customers whom the asset may feed, which has a mean and a variance.
    """

    meter_variance: Array
    billing_variance: Array
    shared_billing_kwh: Array
    lasting_meter_kwh: Array
    lasting_kwh: Array
    doubtful_kwh: Array
    unplaced_kwh: Array
    unplaced_variance: Array

    @property
    def noise_kwh(self) -> Array:
        return np.sqrt(self.meter_variance + self.billing_variance + self.shared_billing_kwh**2)

    @property
    def bias_kwh(self) -> Array:
        unplaced = self.unplaced_variance.clip(0)
        return np.sqrt(self.lasting_meter_kwh**2 + self.lasting_kwh**2 + unplaced)

    @property
    def possible_kwh(self) -> Array:
        """Use that is on no bill under the asset, and yet may be honest."""
        return self.doubtful_kwh + self.unplaced_kwh

    @property
    def uncertainty_kwh(self) -> Array:
        return STANDARD_ERRORS * np.hypot(self.noise_kwh, self.bias_kwh) + self.possible_kwh


@dataclass(frozen=True)
class Accounts(Arrays):
    """Matrices of all the energy at and below each asset. With no supply read, a loss is NaN.

    `back_billed_kwh` is what bills reissued for a found fraud added. It is no part of `billed_kwh`.
    """

    supplied_kwh: Array
    flow_back_kwh: Array
    billed_kwh: Array
    back_billed_kwh: Array
    estimated_kwh: Array
    exported_kwh: Array
    unmetered_kwh: Array
    technical_kwh: Array
    errors: Errors

    @property
    def use_kwh(self) -> Array:
        return self.billed_kwh + self.estimated_kwh

    @property
    def expected_kwh(self) -> Array:
        """The net supply that would leave no loss at all."""
        return self.use_kwh + self.unmetered_kwh - self.exported_kwh

    @property
    def coverage(self) -> Array:
        """The share of the customers' possible use that real reads cover."""
        return ratio(self.billed_kwh, self.use_kwh + self.errors.doubtful_kwh)

    @property
    def has_too_few_bills(self) -> Array:
        doubtful = self.errors.doubtful_kwh
        return doubtful > _MOST_DOUBT * (self.use_kwh + doubtful)

    @property
    def loss_kwh(self) -> Array:
        loss = self.supplied_kwh - self.flow_back_kwh - self.expected_kwh
        return np.where(self.has_too_few_bills, np.nan, loss)

    @property
    def unexplained_kwh(self) -> Array:
        return self.loss_kwh - self.technical_kwh


def accounts_of(
    network: Network, tree: Tree, billed: BilledTotals, supply: Supply, settings: BalanceSettings
) -> Accounts:
    billed_kwh, estimated, exported, customers = (
        tree.total(billed[name])
        for name in ("billed_kwh", "estimated_kwh", "exported_kwh", "customers")
    )
    # Where many first bills come together, the export begins. Elsewhere they are new accounts.
    begins = billed["opening_kwh"].sum(axis=0) > _MANY_OPENINGS * billed["billed_kwh"].sum(axis=0)
    opening = tree.total(billed["opening_kwh"])
    estimated = estimated + begins * opening
    unmetered = tree.total(np.zeros(network.shape), stated=supply.unmetered_kwh)
    # What the customers must have drawn stands in for a meter that is missing or reads too low.
    carried = np.fmax(supply.supplied_kwh, np.abs(billed_kwh + estimated + unmetered - exported))
    technical, technical_error = _technical_losses(network, tree, carried, settings)

    # A customer with no bill at all may use as much as the usual one under the same asset.
    usual_kwh = _usual_use(billed_kwh + estimated, customers)
    never_billed = billed["customers_never_billed"]
    meter_error = settings.meter_error * (carried + supply.flow_back_kwh)
    errors = Errors(
        meter_variance=meter_error**2 + supply.timing_error_kwh**2,
        billing_variance=tree.total(billed["own_variance"] + never_billed * usual_kwh**2),
        shared_billing_kwh=tree.total(billed["shared_error_kwh"]),
        lasting_meter_kwh=_LASTING_METER_ERROR * meter_error,
        lasting_kwh=technical_error + _LASTING_ESTIMATE_ERROR * estimated,
        doubtful_kwh=tree.total(billed["doubtful_kwh"] + never_billed * usual_kwh)
        + ~begins * opening,
        unplaced_kwh=np.zeros(network.shape),
        unplaced_variance=np.zeros(network.shape),
    )
    return Accounts(
        supplied_kwh=supply.supplied_kwh,
        flow_back_kwh=supply.flow_back_kwh,
        billed_kwh=billed_kwh,
        back_billed_kwh=tree.total(billed["back_billed_kwh"]),
        estimated_kwh=estimated,
        exported_kwh=exported,
        unmetered_kwh=unmetered,
        technical_kwh=technical,
        errors=errors,
    )


def _usual_use(use_kwh: Array, customers: Array) -> Array:
    """kWh a customer in each asset's mean billed month, or the network's where it has none."""
    per_customer = np.where(use_kwh > 0, ratio(use_kwh, customers), np.nan)
    is_known = ~np.isnan(per_customer)
    own = ratio(np.nansum(per_customer, axis=1), is_known.sum(axis=1))
    everywhere = np.nanmedian(own) if is_known.any() else 0
    return np.where(np.isnan(own), everywhere, own)[:, None]


def _technical_losses(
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
        windings = tree.moved_to_parents(windings)
    stated = network.by_month("technical_loss_share") * carried_kwh
    error = _ASSUMED_ERROR * wires + _STATED_ERROR * windings
    return tree.total(wires + windings, stated), tree.total(error, _STATED_ERROR * stated)


def _iron_and_copper(network: Network, carried_kwh: Array) -> Array:
    hours = 24 * network.month_days
    kva = network.by_month("rated_kva")
    no_load_w = _known_or(network.by_month("no_load_loss_w"), _USUAL_NO_LOAD_W_PER_KVA * kva)
    load_w = _known_or(network.by_month("load_loss_w"), _USUAL_LOAD_W_PER_KVA * kva)
    loading = ratio(carried_kwh / hours, _POWER_FACTOR * kva)
    half_usual = _USUAL_TRANSFORMER_SHARE / 2 * carried_kwh
    iron = _known_or(no_load_w * hours / 1000, half_usual)
    copper = _known_or(load_w * _LOAD_FORM * loading**2 * hours / 1000, half_usual)
    is_in_service = (network.by_month("since_month") <= network.months) | (carried_kwh > 0)
    return np.where(is_in_service, iron + copper, 0)


def _known_or(values: Array, otherwise: Array) -> Array:
    return np.where(np.isnan(values), otherwise, values)
