"""The leak alarm: inputs that seem to know the outcome, because they were written after it."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd
from scipy.stats import binom

from metersift.evaluation.examples import Examples
from metersift.features import columns
from metersift.features.series import MISSING_MONTHS, has_gaps
from metersift.findings import Finding, training

FEWEST_ROWS = 20
MISSING_LIFT = 2.5
RARE_SHARE, RARE_LIFT, RARE_RATE = 0.15, 5.0, 0.4
_CHANCE = 1e-6
# Readings add little if attributes alone reach this share of the model's AUC above chance.
_ATTRIBUTES_SHARE = 0.9
# An alarm reaches logs and MLflow, and a value of any other column may name a person.
_QUOTED_COLUMNS = ("zone", "tariff", "property_type", "feeder")


@dataclass(frozen=True)
class Leak(Finding):
    """A warning of a leak.

    `subject` is the column or value in question, and `column` what must be excluded to hide it.
    """

    subject: str = ""
    column: str = ""

    @classmethod
    def of(cls, found: Finding, rows: int = 0, subject: str = "", column: str = "") -> "Leak":
        return replace(cls(**vars(found)), count=rows, subject=subject, column=column)

    @property
    def name(self) -> str:
        """The code and subject, which unlike the message stay the same between trainings."""
        return f"{self.code} ({self.subject})" if self.subject else self.code


def input_leaks(examples: Examples) -> Iterator[Leak]:
    inputs = examples.inputs
    for column in columns.starting_with(inputs, columns.ATTRIBUTE):
        name = column.removeprefix(columns.ATTRIBUTE)
        for value, rows, evidence in _suspect_values(inputs[column], examples, name):
            if value == "":
                yield Leak.of(training.LEAK_MISSING_ATTRIBUTE(**evidence), rows, name, name)
            else:
                mark = f"(not shown, {zlib.crc32(str(value).encode()) % 1000})"
                shown = value if name in _QUOTED_COLUMNS else mark
                found = training.LEAK_RARE_VALUE(value=shown, **evidence)
                yield Leak.of(found, rows, f"{name} '{shown}'", name)
    is_gapped = pd.Series(has_gaps(inputs), inputs.index)
    for value, rows, evidence in _suspect_values(is_gapped, examples, MISSING_MONTHS):
        found = training.LEAK_MISSING_MONTHS(a_or_no="a" if value else "no", **evidence)
        yield Leak.of(found, rows, column=MISSING_MONTHS)


def _suspect_values(
    values: pd.Series, examples: Examples, name: str
) -> Iterator[tuple[object, int, dict[str, object]]]:
    """Values whose fraud rate is too far above the rest's: (value, its rows, the evidence)."""
    is_fraud, total = pd.Series(examples.is_fraud, values.index), len(examples)
    counts = is_fraud.groupby(values).agg(rows="size", frauds="sum")
    counts = counts[counts["rows"].between(FEWEST_ROWS, total - FEWEST_ROWS)]
    for value, rows, frauds in counts.itertuples():
        rate = frauds / rows
        other_rate = (is_fraud.sum() - frauds + 0.5) / (total - rows + 1)
        if value == "":
            is_telling = rate >= MISSING_LIFT * other_rate
        else:
            is_rare = rows <= RARE_SHARE * total
            is_telling = is_rare and rate >= max(RARE_LIFT * other_rate, RARE_RATE)
        if is_telling and binom.sf(frauds - 1, rows, other_rate) < _CHANCE:
            rates = {"rate": rate, "other_rate": other_rate}
            yield value, rows, {"name": name, "frauds": frauds, "rows": rows, **rates}


def weak_readings(model_auc: float, attributes_auc: float) -> Iterator[Leak]:
    if attributes_auc > 0.6 and attributes_auc - 0.5 >= _ATTRIBUTES_SHARE * (model_auc - 0.5):
        yield Leak.of(
            training.LEAK_READINGS_ADD_LITTLE(attributes_auc=attributes_auc, model_auc=model_auc)
        )
