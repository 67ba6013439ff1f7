"""Findings about the examples that a model learns from: signs that an input is a leak."""

from metersift.findings import Kind

_TOO_TELLING = (
    "are {rate:.0%} fraud ({frauds:,} of {rows:,}), against {other_rate:.0%} of the rest. "
    "If that comes about after a visit, add {name} to features.exclude."
)

LEAK_MISSING_ATTRIBUTE = Kind(
    "leak_missing_attribute", "warning", "Customers with no {name} " + _TOO_TELLING
)
LEAK_RARE_VALUE = Kind(
    "leak_rare_value", "warning", "Customers whose {name} is '{value}' " + _TOO_TELLING
)
LEAK_MISSING_MONTHS = Kind(
    "leak_missing_months",
    "warning",
    "Customers with {a_or_no} month of readings missing " + _TOO_TELLING,
)
LEAK_READINGS_ADD_LITTLE = Kind(
    "leak_readings_add_little",
    "warning",
    "Attributes alone reach ROC AUC {attributes_auc:.3f}, and the model {model_auc:.3f}. "
    "It may be learning who was inspected, or a leak, rather than how theft looks.",
)
