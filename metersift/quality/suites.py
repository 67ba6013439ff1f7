"""Runs the Great Expectations suites."""

import json
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from hashlib import blake2b
from importlib.resources import files
from typing import Any

import great_expectations as gx
import numpy as np
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

from metersift.common.arrays import Array
from metersift.findings import Finding
from metersift.tables import Declaration

# The library's context is global to the process, and threads that share it mix up their frames.
_CONTEXT_LOCK = threading.Lock()
_BOUNDS = ("expect_column_values_to_be_between", "expect_column_values_to_not_be_null")


@dataclass(frozen=True)
class Failure:
    code: str
    reason: str
    column: str
    is_critical: bool
    rows: Array


_validated: dict[tuple[str, str, str], list[Failure]] = {}


@cache
def _expectations(suite: str) -> list[dict[str, Any]]:
    text = (files("metersift.expectations") / f"{suite}.json").read_text(encoding="utf-8")
    return list(json.loads(text)["expectations"])


def _row_expectations(table: Declaration) -> list[dict[str, Any]]:
    """A table's own suite, after those that it shares with others."""
    shared = ["every_table", "metered"] if table.is_metered else ["every_table"]
    return [each for suite in (*shared, table.name) for each in _expectations(suite)]


@cache
def _batch_definition() -> Any:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("metersift").add_dataframe_asset("rows")
    return asset.add_batch_definition_whole_dataframe("all")


def _failed(expectations: list[dict[str, Any]], frame: pd.DataFrame) -> Iterator[Failure]:
    with _CONTEXT_LOCK:
        batch = _batch_definition().get_batch({"dataframe": frame})
        suite = gx.ExpectationSuite(name="checks", expectations=expectations)
        results = batch.validate(suite, result_format="COMPLETE").results
    for result in results:
        if not result.success:
            config = result.expectation_config
            rows = result.result.get("unexpected_index_list")
            # An expectation that crashed names no rows. It has checked nothing, so it is critical.
            is_critical = config.severity == "critical" or rows is None
            yield Failure(
                config.meta["code"],
                config.description,
                config.kwargs.get("column", ""),
                is_critical,
                np.array(rows or []),
            )


def _failed_once(
    table: Declaration, expectations: list[dict[str, Any]], values: pd.Series
) -> list[Failure]:
    """Batch after batch has the same id lengths and dates, and each validation has a fixed cost."""
    digest = blake2b(pd.util.hash_pandas_object(values).to_numpy().tobytes()).hexdigest()
    key = (table.name, str(values.name), digest)
    if key not in _validated:
        _validated[key] = list(_failed(expectations, values.to_frame()))
    return _validated[key]


def _passes_by_its_extremes(
    table: Declaration, expectations: list[dict[str, Any]], values: pd.Series
) -> bool:
    if values.dtype.kind not in "if" or any(each["type"] not in _BOUNDS for each in expectations):
        return False
    extremes = [values.min(), values.max(), *[np.nan] * values.hasnans]
    return not _failed_once(table, expectations, pd.Series(extremes, name=values.name))


def row_failures(table: Declaration, columns: Mapping[str, Array]) -> list[Failure]:
    """Each failed expectation with a mask of its rows, in the suite's order.

    Most columns pass on their extremes. Of the others, only the distinct values are validated.
    """
    suite = _row_expectations(table)
    failures = []
    for name, values in columns.items():
        expectations = [each for each in suite if each["kwargs"]["column"] == name]
        if not expectations:
            continue
        if _passes_by_its_extremes(table, expectations, pd.Series(values, name=name, copy=False)):
            continue
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        for each in _failed_once(table, expectations, pd.Series(np.asarray(distinct), name=name)):
            failures.append(replace(each, rows=np.isin(codes, each.rows)))
    order = [each["description"] for each in suite]
    return sorted(failures, key=lambda failure: order.index(failure.reason))


def table_findings(suite: str, frame: pd.DataFrame) -> list[Finding]:
    return [
        Finding(each.code, "critical" if each.is_critical else "warning", each.reason)
        for each in _failed(_expectations(suite), frame)
    ]
