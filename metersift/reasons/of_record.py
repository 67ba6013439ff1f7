"""Reasons from the customer's record: the meter, events, earlier visits, the place, attributes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metersift.common.arrays import Array
from metersift.features import columns
from metersift.language import Language, message
from metersift.modelling.model import TheftModel
from metersift.reasons.cause import EARLIER_FRAUD, Cause

# A fraud rate is unusual from this multiple of the utility's.
_LEAST_LIFT = 1.3
# Input column: (the fewest that are worth a sentence, the sentence). Estimates and gaps pile up
# with an account's age, so only the last year's count.
_METER_EVENTS = {
    "estimates_last_year": (3, message("Estimated bills in the last 12 months: {count}.")),
    "gaps_last_year": (1, message("Gaps between bills in the last 12 months: {count}.")),
    "meter_swaps": (1, message("Meter changes on record: {count}.")),
    "backward_reads": (1, message("Reads where the register went back: {count}.")),
    "odd_statuses": (1, message("Reads with an unusual meter status: {count}.")),
}
_PLACES = {
    "zone": message("Past visits in this zone found fraud {lift} times as often as usual."),
    "transformer": message(
        "Past visits on this transformer found fraud {lift} times as often as usual."
    ),
    "area": message("Past visits nearby found fraud {lift} times as often as usual."),
}
# Any other attribute goes by the utility's own name for it.
_ATTRIBUTE_NAMES = {
    "zone": message("zone"),
    "tariff": message("tariff"),
    "property_type": message("property type"),
    "last_status": message("meter status"),
    "last_remark": message("reader's remark"),
}


def record_causes(inputs: pd.DataFrame, model: TheftModel, language: Language) -> Iterator[Cause]:
    record = _Record(inputs, model, language)
    yield from map(record.meter_event, _METER_EVENTS)
    yield record.earlier_fraud()
    yield from map(record.place, _PLACES)
    yield record.payment_rating()
    signals = columns.starting_with(inputs, columns.SIGNAL)
    yield from (record.signal(name) for name in signals if f"{name}_recency" in signals)
    yield from map(record.own_feature, columns.starting_with(inputs, columns.OWN))
    # These hold common values only, so nothing that identifies a customer is ever cited.
    yield from map(record.attribute, model.fraud_lifts)


@dataclass(frozen=True)
class _Record:
    inputs: pd.DataFrame
    model: TheftModel
    language: Language

    def _values(self, column: str) -> Array:
        return self.inputs[column].to_numpy(float)

    def _typical(self, column: str) -> float:
        return float(self.model.typical[column])

    def _usual_range(self, column: str) -> list[float]:
        """Where the model holds no range for a column, one is assumed round its typical value."""
        typical = self._typical(column)
        return self.model.usual_range.get(column, [0.75 * typical, 2 * typical])

    def meter_event(self, name: str) -> Cause:
        fewest, text = _METER_EVENTS[name]
        column = columns.EVENTS + name
        count = self._values(column)
        _, most_usual = self._usual_range(column)
        in_all = column.removesuffix("_last_year")
        excess = count - self._typical(column)
        otherwise = {
            each: (self._values(each) - excess).clip(0) for each in (in_all, f"{in_all}_last_year")
        }

        def sentence(row: int) -> str:
            return self.language.say(text, count=int(count[row]))

        return Cause(column, (count >= fewest) & (count > most_usual), otherwise, sentence)

    def earlier_fraud(self) -> Cause:
        frauds = self._values(columns.INSPECTIONS + "fraud")
        never_visited = dict.fromkeys(columns.starting_with(self.inputs, columns.INSPECTIONS), 0.0)

        def sentence(row: int) -> str:
            return self.language.say(
                "Earlier visits here that found fraud: {count}.", count=int(frauds[row])
            )

        return Cause(EARLIER_FRAUD, frauds > 0, never_visited, sentence)

    def place(self, name: str) -> Cause:
        column = f"{columns.NEIGHBOURHOOD}{name}_lift"
        lift = self._values(column)

        def sentence(row: int) -> str:
            return self.language.say(_PLACES[name], lift=self.language.number(lift[row], 1))

        return Cause("place", lift >= _LEAST_LIFT, {column: 1.0}, sentence)

    def payment_rating(self) -> Cause:
        column = "payment_rating"
        rating, typical = self._values(column), self._typical(column)
        lowest_usual, _ = self._usual_range(column)

        def sentence(row: int) -> str:
            return self.language.say(
                "The payment rating is {rating} of 5; {usual} is usual.",
                rating=self.language.number(rating[row], 1),
                usual=self.language.number(typical, 1),
            )

        return Cause(column, rating < min(lowest_usual, typical - 0.3), {column: typical}, sentence)

    def signal(self, column: str) -> Cause:
        """Set against the typical customer only: those inspected often have a tip, others not."""
        recency_column = f"{column}_recency"
        count, recency = self._values(column), self._values(recency_column)
        cutoff = self._values("cutoff_month")
        typical = {name: self._typical(name) for name in (column, recency_column)}
        is_unusual = (count > typical[column]) | ((recency > 0) & (typical[recency_column] == 0))

        def sentence(row: int) -> str:
            kind = _plain_name(column)
            month = self.language.month(round(cutoff[row] - 1 / recency[row]))
            if count[row] < 2:
                return self.language.say(
                    "'{kind}' was reported in {month}.", kind=kind, month=month
                )
            return self.language.say(
                "'{kind}' was reported {count} times in the last 12 months, last in {month}.",
                kind=kind,
                count=int(count[row]),
                month=month,
            )

        return Cause(column, is_unusual & (recency > 0), typical, sentence)

    def own_feature(self, column: str) -> Cause:
        values, typical = self._values(column), self._typical(column)
        low, high = self._usual_range(column)

        def sentence(row: int) -> str:
            decimals = _decimals_to_tell_apart(values[row], typical)
            return self.language.say(
                "The measure '{name}' is {value}; {usual} is usual.",
                name=_plain_name(column),
                value=self.language.number(values[row], decimals),
                usual=self.language.number(typical, decimals),
            )

        return Cause(column, (values < low) | (values > high), {column: typical}, sentence)

    def attribute(self, column: str) -> Cause:
        values, typical = self.inputs[column].to_numpy(object), self.model.typical[column]
        lift = self.inputs[column].map(self.model.fraud_lifts[column]).to_numpy(float)
        known_name = _ATTRIBUTE_NAMES.get(column.partition("_")[2])
        name = self.language.say(known_name) if known_name else _plain_name(column)

        def sentence(row: int) -> str:
            times = self.language.number(lift[row], 1)
            if values[row] == "":
                return self.language.say(
                    "Past visits to customers with no {name} on record found fraud "
                    "{lift} times as often as usual.",
                    name=name,
                    lift=times,
                )
            return self.language.say(
                "Past visits to customers with {name} '{value}' found fraud "
                "{lift} times as often as usual.",
                name=name,
                value=values[row],
                lift=times,
            )

        topic = "place" if column == columns.ATTRIBUTE + "zone" else "attributes"
        is_unusual = (lift >= _LEAST_LIFT) & (values != typical)
        return Cause(topic, is_unusual, {column: typical}, sentence, is_shared=True)


def _plain_name(column: str) -> str:
    return column.partition("_")[2].replace("_", " ")


def _decimals_to_tell_apart(value: float, usual: float) -> int:
    """None for counts; otherwise enough to show two digits of the difference."""
    if value.is_integer() and usual.is_integer():
        return 0
    return int(np.clip(1 - np.floor(np.log10(abs(value - usual))), 0, 9))
