"""What past queues really found, against what they promised and against their random share."""

from functools import cache
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, flags, numbers
from metersift.common.measurements import QueueResult
from metersift.common.months import Month
from metersift.fieldwork.orders import VISITED
from metersift.fieldwork.visits import OVERTURNED, UNSETTLED
from metersift.language import Language

# An interval whose ends are further apart than this factor tells a reader nothing.
_WIDEST_LIFT_INTERVAL = 8


class Returns(NamedTuple):
    """How many visits were ordered, how many are back, and how many are still awaited."""

    ordered: int = 0
    back: int = 0
    open: int = 0

    @classmethod
    def of(cls, orders: pd.DataFrame) -> Self:
        return cls(*map(int, order_counts(orders)[list(cls._fields)].sum()))

    def in_words(self, language: Language) -> str:
        """As in '12 of 100 back, 88 open'. Empty where nothing is known to have been ordered."""
        counts = {name: language.number(count) for name, count in self._asdict().items()}
        words = language.say("{back} of {ordered} back, {open} open", **counts)
        if lapsed := self.ordered - self.back - self.open:
            words += ", " + language.say("{n} lapsed", n=language.number(lapsed))
        return words if self.ordered else ""


def order_counts(orders: pd.DataFrame) -> pd.DataFrame:
    """A row for each order that is neither cancelled nor a reserve, with what it adds to each."""
    state = orders.query("selected_as != 'reserve' and state != 'cancelled'")["state"]
    counts = {"back": state.isin(VISITED), "open": state == "open", "lapsed": state == "lapsed"}
    return pd.DataFrame({"ordered": 1, **counts}, state.index).astype(int)


def recovered_kwh(visits: pd.DataFrame) -> Array:
    """An overturned or unsettled finding recovers nothing, whatever its report said."""
    is_void = visits["outcome"].isin([OVERTURNED, UNSETTLED])
    return np.where(is_void, 0, numbers(visits, "recovered_kwh"))


def is_unconfirmed_fraud(visits: pd.DataFrame) -> pd.Series:
    return (visits["outcome"] == "fraud") & ~flags(visits, "is_confirmed", default=True)


def queue_results(orders: pd.DataFrame, visits: pd.DataFrame) -> list[QueueResult]:
    """A result for each month's queue that has visits back, then one for all of them together."""
    visits = visits[visits["is_answer"]]
    results = [
        _result(str(Month(month)), orders[orders["month"] == month], rows)
        for month, rows in visits.groupby("queue")
    ]
    together = _result("all", orders[orders["month"].isin(visits["queue"])], visits)
    return [*results, together] if len(results) > 1 else results


def _result(name: str, orders: pd.DataFrame, visits: pd.DataFrame) -> QueueResult:
    reached = visits[visits["is_reached"]]
    is_fraud = (reached["outcome"] == "fraud").to_numpy()
    is_random = (reached["selected_as"] == "random").to_numpy()
    frauds, ranked = int(is_fraud[~is_random].sum()), int((~is_random).sum())
    random_frauds, random = int(is_fraud[is_random].sum()), int(is_random.sum())
    hit_rate = frauds / ranked if ranked else None
    base_rate = random_frauds / random if random else None
    lift_bounds = _lift_bounds(frauds, ranked, random_frauds, random)

    kwh = recovered_kwh(reached)
    is_left_blank = np.isnan(kwh).all() and (reached["outcome"] != "clean").any()
    probability = numbers(reached, "probability")[~is_random]
    has_promise = ranked > 0 and not np.isnan(probability).any()
    return QueueResult(
        queue=name,
        visits=ranked,
        frauds=frauds,
        random_visits=random,
        random_frauds=random_frauds,
        faults=int((reached["outcome"] == "fault").sum()),
        no_access=int((visits["outcome"] == "no_access").sum()),
        recovered_kwh=None if is_left_blank else float(np.nansum(kwh)),
        hit_rate=hit_rate,
        hit_rate_interval=wilson_interval(frauds, ranked) if ranked else None,
        base_rate=base_rate,
        lift=hit_rate / base_rate if base_rate and hit_rate is not None else None,
        lift_interval=lift_bounds if lift_bounds and _is_narrow(*lift_bounds) else None,
        promised_frauds=float(probability.sum()) if has_promise else None,
        promised_interval=promised_interval(probability) if has_promise else None,
        **Returns.of(orders)._asdict(),
        unconfirmed_frauds=int(is_unconfirmed_fraud(reached).sum()),
        frauds_without_kwh=int((is_fraud & np.isnan(kwh)).sum()),
    )


@cache
def wilson_interval(hits: int, visits: int) -> tuple[float, float]:
    """The 95 % interval of a rate. A call takes a millisecond, and many small groups repeat it."""
    from scipy.stats import binomtest  # Slow to import, and most commands need none of it.

    low, high = binomtest(hits, visits).proportion_ci(method="wilson")
    return float(low), float(high)


def promised_interval(probability: Array) -> tuple[float, float]:
    """The counts of frauds that visits with these probabilities give 95 % of the time."""
    promised = probability.sum()
    reach = 1.96 * np.sqrt((probability * (1 - probability)).sum())
    low, high = np.clip([promised - reach, promised + reach], 0, len(probability)).round()
    return float(low), float(high)


def _lift_bounds(
    frauds: int, visits: int, random_frauds: int, random_visits: int
) -> tuple[float, float] | None:
    """95 % of the ratio of two Jeffreys posteriors, which holds even with no random fraud."""
    if not (visits and random_visits):
        return None
    rng = np.random.default_rng(0)
    hit_rate = rng.beta(frauds + 0.5, visits - frauds + 0.5, 20_000)
    base_rate = rng.beta(random_frauds + 0.5, random_visits - random_frauds + 0.5, 20_000)
    low, high = np.percentile(hit_rate / base_rate, [2.5, 97.5])
    return float(low), float(high)


def _is_narrow(low: float, high: float) -> bool:
    return high <= _WIDEST_LIFT_INTERVAL * low


def result_in_words(result: QueueResult, language: Language) -> str:
    """All that a reader should be told of a past queue, in a few sentences."""
    returns = returns_of(result).in_words(language)
    found = language.say(
        "Ranked visits found fraud in {frauds} of {visits}, a hit rate of {rate}.",
        frauds=language.number(result.frauds),
        visits=language.number(result.visits),
        rate=rate_in_words(result.frauds, result.visits, language),
    )
    sentences = [
        returns and f"{returns}.",
        found if result.visits else language.say("No ranked visit has reached a meter yet."),
        promise_in_words(result, language),
        lift_in_words(result, language),
        unconfirmed_in_words(result.unconfirmed_frauds, language),
        recovery_in_words(result, language),
    ]
    return " ".join(filter(None, sentences))


def returns_of(result: QueueResult) -> Returns:
    return Returns(result.ordered, result.back, result.open)


def rate_in_words(hits: int, visits: int, language: Language, decimals: int = 0) -> str:
    """As in '40 % (17 % to 69 %)', or a dash without visits."""
    if not visits:
        return language.percent(None)
    low, high = (language.percent(end, decimals) for end in wilson_interval(hits, visits))
    interval = language.say("{low} to {high}", low=low, high=high)
    return f"{language.percent(hits / visits, decimals)} ({interval})"


def unconfirmed_in_words(frauds: int, language: Language) -> str:
    """Empty if there are none."""
    words = language.say_count(
        "{count} of the frauds is unconfirmed.", "{count} of the frauds are unconfirmed.", frauds
    )
    return words if frauds else ""


def promise_in_words(result: QueueResult, language: Language) -> str:
    """Frauds found against those promised; empty for a queue that had no probabilities."""
    if result.promised_interval is None:
        return ""
    low, high = result.promised_interval
    promised = language.number(result.promised_frauds)
    if result.frauds < low:
        return language.say("That is clearly fewer than the {n} promised.", n=promised)
    if result.frauds > high:
        return language.say("That is clearly more than the {n} promised.", n=promised)
    return language.say("That is in line with the {n} promised.", n=promised)


def lift_in_words(result: QueueResult, language: Language) -> str:
    """Ranked visits against random ones. Even a wide interval may give a lower bound."""
    bounds = _lift_bounds(result.frauds, result.visits, result.random_frauds, result.random_visits)
    if bounds is None:
        return ""
    low, high = bounds
    values = {
        "frauds": language.number(result.random_frauds),
        "visits": language.number(result.random_visits),
        "low": language.number(low, 1),
        "high": language.number(high, 1),
    }
    if _is_narrow(low, high):
        return language.say(
            "Random visits found it in {frauds} of {visits}, "
            "so ranking finds {low} to {high} times as much.",
            **values,
        )
    if round(low, 1) > 1:
        return language.say(
            "Random visits found it in {frauds} of {visits}, "
            "so ranking finds at least {low} times as much.",
            **values,
        )
    return language.say(
        "Random visits found it in {frauds} of {visits}, too few to compare with.", **values
    )


def recovery_in_words(result: QueueResult, language: Language) -> str:
    if not result.recovered_kwh:
        return language.say("No recovered energy is recorded.")
    kwh = language.number(result.recovered_kwh)
    if not result.frauds_without_kwh:
        return language.say("{kwh} kWh recovered.", kwh=kwh)
    return language.say_count(
        "{kwh} kWh recovered; {count} fraud has no figure.",
        "{kwh} kWh recovered; {count} frauds have no figure.",
        result.frauds_without_kwh,
        kwh=kwh,
    )
