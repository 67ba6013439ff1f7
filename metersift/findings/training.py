"""Findings about the examples that a model learns from: leaks, and withdrawn outcomes."""

from metersift.findings import Kind

_TOO_TELLING = (
    "are {rate:.0%} fraud ({frauds:,} of {rows:,}), against {other_rate:.0%} of the rest."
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
LEAK_LEFT_OUT = Kind(
    "leak_left_out",
    "warning",
    "The model does not learn from {names}, which may be written after a visit.",
    "If it is known before the visit, add {names} to train.keep_leaks and train again.",
)
BLANKS_LEFT_OUT = LEAK_LEFT_OUT.variant(
    sentence="The model does not learn from the {visits:,} visits with a blank in {names}, which "
    "may come about after a visit."
)
CHAMPION_RETIRED = Kind(
    "champion_retired",
    "warning",
    "Version {version} learned from outcomes that have been withdrawn, so {successor} takes its "
    "place until a new model is promoted. Published queues are unchanged.",
    "'metersift run' trains one as soon as the outcomes allow.",
)
