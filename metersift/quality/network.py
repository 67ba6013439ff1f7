"""Checks on the network's shape, and on the ids that other tables place in it."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

import pandas as pd

from metersift.findings import EXAMPLE_LINES, Example, Finding
from metersift.findings import deliveries as kinds
from metersift.quality.evidence import about_rows, with_examples
from metersift.tables import DECLARATIONS

_ALWAYS = pd.Timestamp("1900-01-01")
_UNKNOWN = {
    "transformer": kinds.UNKNOWN_TRANSFORMER,
    "feeder": kinds.UNKNOWN_FEEDER,
    "asset_id": kinds.UNKNOWN_ASSET,
    "parent_id": kinds.UNKNOWN_PARENT,
}


def repeated_assets(rows: pd.DataFrame) -> list[Finding]:
    key = [name for name in DECLARATIONS["network"].key if name in rows]
    repeats = rows.duplicated(key, keep=False).to_numpy()
    return about_rows(kinds.REPEATED_ASSET(), rows, repeats, [*key, "parent_id"])


def unknown_subjects(rows: pd.DataFrame, assets: pd.Series) -> list[Finding]:
    """Names the visits or tips whose asset is not among these."""
    is_unknown = rows["asset_id"].notna() & ~rows["asset_id"].isin(assets)
    return about_rows(kinds.UNKNOWN_SUBJECT(), rows, is_unknown.to_numpy(), ["asset_id"])


def loop_findings(assets: pd.DataFrame) -> Iterator[Finding]:
    """A loop on any day. Two feeders may feed each other at different times."""
    if "parent_id" not in assets:
        return
    feeding = assets[assets["asset_id"].isin(assets["parent_id"])]
    since = feeding["valid_from"].fillna(_ALWAYS) if "valid_from" in feeding else _ALWAYS
    parents: dict[str, list[str]] = {}
    for day, changes in feeding.assign(since=since).groupby("since"):
        for asset, parent in zip(changes["asset_id"], changes["parent_id"], strict=True):
            parents[asset] = [] if pd.isna(parent) else [parent]
        try:
            TopologicalSorter(parents).prepare()
        except CycleError as error:
            kind = kinds.NETWORK_LOOP if day == _ALWAYS else kinds.DATED_NETWORK_LOOP
            yield kind(day=day, assets=" feeds ".join(error.args[1]))
            return


def unknown_assets(
    rows: pd.DataFrame, id_column: str, reference: str, assets: pd.Series
) -> Iterator[Finding]:
    """Names those whose `reference` column holds an id that is not among the assets."""
    if reference not in rows:
        return
    is_unknown = rows[reference].notna() & ~rows[reference].isin(assets)
    unknown = rows[is_unknown].drop_duplicates(id_column).sort_values(id_column)
    if len(unknown):
        first = unknown.head(EXAMPLE_LINES)
        names = first[id_column]
        if reference != id_column:
            names = names + f" ({reference} " + first[reference] + ")"
        examples = [Example("", 0, name) for name in names]
        yield with_examples(_UNKNOWN[reference](), len(unknown), examples)
