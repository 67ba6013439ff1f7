"""What was usual among the training rows. A model keeps it, for reasons to tell what is not."""

import pandas as pd

from metersift.evaluation.examples import Examples
from metersift.features import columns

# A value is unusual in the outer tenth on either side.
_USUAL = [0.1, 0.9]
FEWEST_CUSTOMERS_A_VALUE = 30
_FEWEST_FRAUDS_A_VALUE = 5


def usual_ranges(inputs: pd.DataFrame) -> dict[str, list[float]]:
    """[low, high] of each numeric input that has values, but for the monthly series."""
    series = columns.starting_with(inputs, columns.USE, columns.PEER_USE)
    numeric = inputs.drop(columns=series).select_dtypes("number").dropna(axis=1, how="all")
    return {str(name): ends.tolist() for name, ends in numeric.quantile(_USUAL).items()}


def fraud_lifts(examples: Examples) -> dict[str, dict[str, float]]:
    """By attribute, each common value's fraud rate as a multiple of the overall rate."""
    visits = pd.DataFrame(
        {"customer": examples.visits["customer_id"].array, "is_fraud": examples.is_fraud}
    )
    lifts = {}
    for name in columns.starting_with(examples.inputs, columns.ATTRIBUTE, columns.METER_CODE):
        by_value = visits.groupby(examples.inputs[name].to_numpy(object))
        is_common = by_value["customer"].nunique() >= FEWEST_CUSTOMERS_A_VALUE
        is_common &= by_value["is_fraud"].sum() >= _FEWEST_FRAUDS_A_VALUE
        lift = by_value["is_fraud"].mean()[is_common] / examples.is_fraud.mean()
        lifts[name] = {str(value): float(each) for value, each in lift.items()}
    return lifts
