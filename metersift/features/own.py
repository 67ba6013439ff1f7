"""An analyst's own feature functions, which a recipe names as `module:function`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from metersift.common.arrays import Array, dates_of, days_of, first_day_of
from metersift.common.errors import MetersiftError, UsageError, private
from metersift.common.months import Month
from metersift.features.columns import OWN
from metersift.features.folder_import import importable_name
from metersift.features.partition import Partition
from metersift.tables import BOOKKEEPING


@dataclass(frozen=True)
class Known:
    """What was known of some customers when `cutoff` began. Each frame has a `customer_id`.

    Attributes:
        cutoff: The first day of a month.
        customers: A row for each customer, with the record then in force.
        bills: `period_start`, `period_end`, `kwh`, `is_estimated` and `is_export`.
        inspections: `inspected_on` and `outcome` of earlier visits.
        events: `occurred_on` and `kind`.
    """

    cutoff: date
    customers: pd.DataFrame
    bills: pd.DataFrame
    inspections: pd.DataFrame
    events: pd.DataFrame


def own_columns(
    functions: Sequence[str],
    folder: Path | None,
    partition: Partition,
    bills: pd.DataFrame,
    ids: pd.Series,
    cutoff: Array,
) -> dict[str, Array]:
    """The input columns that the functions give, with a value for each id and cutoff.

    Each function is called once a cutoff, so no call holds anything from after it.
    """
    loaded = {name: _function_named(name, folder) for name in functions}
    columns: dict[str, Array] = {}
    for month in np.unique(cutoff) if functions else ():
        requests = np.flatnonzero(cutoff == month)
        known = _known_at(Month(month), partition, bills, ids, requests)
        for name, function in loaded.items():
            for word, values in _called(name, function, known).reindex(ids.iloc[requests]).items():
                columns.setdefault(f"{OWN}{word}", np.full(len(ids), np.nan))[requests] = values
    return dict(sorted(columns.items()))


def _known_at(
    month: Month, partition: Partition, bills: pd.DataFrame, ids: pd.Series, requests: Array
) -> Known:
    requests = requests[~ids.iloc[requests].duplicated()]
    asked = ids.iloc[requests]
    day = first_day_of(np.array([month]))[0]

    def before_cutoff(rows: pd.DataFrame, dated_by: str, what: str) -> pd.DataFrame:
        is_known = rows["customer_id"].isin(asked) & (days_of(rows[dated_by]) < day)
        return rows.loc[is_known, ["customer_id", dated_by, what]].reset_index(drop=True)

    records = partition.records.at(asked, np.full(len(asked), day))
    records = records.drop(columns=[*BOOKKEEPING, "known_on"], errors="ignore")
    bills = bills[bills["customer"].isin(requests)]
    return Known(
        month.first_day,
        records.assign(customer_id=asked).reset_index(drop=True),
        pd.DataFrame(
            {
                "customer_id": ids.array.take(bills["customer"]),
                "period_start": dates_of(bills["start"].to_numpy()),
                "period_end": dates_of(bills["end"].to_numpy()),
                **{name: bills[name] for name in ("kwh", "is_estimated", "is_export")},
            }
        ).reset_index(drop=True),
        before_cutoff(partition.inspections, "inspected_on", "outcome"),
        before_cutoff(partition.events, "occurred_on", "kind"),
    )


def _called(name: str, function: Callable[[Known], object], known: Known) -> pd.DataFrame:
    try:
        result = function(known)
    except Exception as error:
        raise MetersiftError(
            f"The feature function {name} failed: {type(error).__name__} {private(error)}.",
            "Correct it and run again.",
        ) from error
    if isinstance(result, pd.Series):
        result = result.to_frame(function.__name__)
    if isinstance(result, pd.DataFrame) and "customer_id" in result:
        result = result.set_index("customer_id")
    if not (isinstance(result, pd.DataFrame) and _is_numbers_by_customer(result, known)):
        raise UsageError(
            f"The feature function {name} did not return numbers by customer.",
            "Return a Series or DataFrame of numbers, indexed by customer_id, one row each.",
        )
    return result.astype(float).replace([np.inf, -np.inf], np.nan)


def _function_named(name: str, folder: Path | None) -> Callable[[Known], object]:
    module, _, function = name.partition(":")
    imported_as = importable_name(module, folder) if folder else module
    try:
        return resolve_name(f"{imported_as}:{function}")
    except (ImportError, AttributeError, SyntaxError) as error:
        cause = str(error).replace(imported_as, module)
        raise UsageError(
            f"The feature function {name} cannot be loaded: {cause}.",
            "Put its module in the workspace's recipes/ folder, or install it.",
        ) from None


def _is_numbers_by_customer(result: pd.DataFrame, known: Known) -> bool:
    return (
        result.index.is_unique
        and result.index.isin(known.customers["customer_id"]).all()
        and all(map(pd.api.types.is_numeric_dtype, result.dtypes))
    )
