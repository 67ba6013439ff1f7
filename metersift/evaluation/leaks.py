"""The leak alarm: attributes that seem to know the outcome, because they were written after it."""

from collections.abc import Iterator

import pandas as pd
from scipy.stats import binom

from metersift.evaluation.examples import Examples
from metersift.features import columns
from metersift.findings import Finding

FEWEST_ROWS = 20
MISSING_LIFT = 2.5
RARE_SHARE, RARE_LIFT, RARE_RATE = 0.15, 5.0, 0.4
_CHANCE = 1e-6
# Readings add little if attributes alone reach this share of the model's AUC above chance.
_ATTRIBUTES_SHARE = 0.9


def attribute_leaks(examples: Examples) -> Iterator[Finding]:
    is_fraud = pd.Series(examples.is_fraud, examples.inputs.index)
    for column in columns.starting_with(examples.inputs, columns.ATTRIBUTE):
        name = column.removeprefix(columns.ATTRIBUTE)
        values = is_fraud.groupby(examples.inputs[column]).agg(rows="size", frauds="sum")
        values = values[values["rows"].between(FEWEST_ROWS, len(examples) - FEWEST_ROWS)]
        for value, rows, frauds in values.itertuples():
            rate = frauds / rows
            other_rate = (is_fraud.sum() - frauds + 0.5) / (len(examples) - rows + 1)
            if binom.sf(frauds - 1, rows, other_rate) > _CHANCE:
                continue
            evidence = (
                f"are {rate:.0%} fraud ({frauds:,} of {rows:,}), against {other_rate:.0%} of the "
                f"rest. If that is recorded after a visit, add {name} to features.exclude."
            )
            if value == "" and rate >= MISSING_LIFT * other_rate:
                message = f"Customers with no {name} {evidence}"
                yield Finding("leak_missing_attribute", "warning", message, rows)
            elif rows <= RARE_SHARE * len(examples) and rate >= max(
                RARE_LIFT * other_rate, RARE_RATE
            ):
                message = f"Customers whose {name} is '{value}' {evidence}"
                yield Finding("leak_rare_value", "warning", message, rows)


def weak_readings(model_auc: float, attributes_auc: float) -> Iterator[Finding]:
    if attributes_auc > 0.6 and attributes_auc - 0.5 >= _ATTRIBUTES_SHARE * (model_auc - 0.5):
        yield Finding(
            "leak_readings_add_little",
            "warning",
            f"Attributes alone reach ROC AUC {attributes_auc:.3f}, and the model {model_auc:.3f}. "
            "It may be learning who was inspected, or a leak, rather than how theft looks.",
        )
