"""Checks on the network's shape, and on the ids that other tables place in it."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

import pandas as pd

from metersift.common.findings import EXAMPLE_LINES, Example, Finding
from metersift.quality.examples import with_examples

_ALWAYS = pd.Timestamp("1900-01-01")
_SEND_THE_NETWORK = "Add those assets to the network file, or correct the ids."
_UNKNOWN = {
    "transformer": (
        "unknown_transformer",
        "Customers on a transformer that is not in the network; no transformer's balance has them.",
    ),
    "feeder": ("unknown_feeder", "Customers on a feeder that is not in the network."),
    "asset_id": ("unknown_asset", "Supply of assets that are not in the network."),
    "parent_id": ("unknown_parent", "Assets fed from one that is not in the network."),
}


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
            when = "The" if day == _ALWAYS else f"From {day:%Y-%m-%d}, the"
            yield Finding(
                "network_loop",
                "critical",
                f"{when} network has a loop: {' feeds '.join(error.args[1])}.",
                remedy="Correct the parent_id of one of these assets.",
            )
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
        code, message = _UNKNOWN[reference]
        finding = Finding(code, "warning", message, remedy=_SEND_THE_NETWORK)
        yield with_examples(finding, len(unknown), [Example("", 0, name) for name in names])
