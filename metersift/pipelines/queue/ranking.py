"""Scoring's last pass: each score becomes the worth of a visit, and the best are kept."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from metersift.pipelines.queue.scoring import Scored
from metersift.ranking.scoring import AREA_COLUMNS
from metersift.ranking.selection import contenders, outlook, shortlist, valued
from metersift.settings.sections import QueueSettings
from metersift.store.queues import VISITS

_ROWS_AT_ONCE = 100_000
SCORE_COLUMNS = [
    "customer_id",
    "score",
    "probability",
    "excluded_because",
    "zone",
    "recoverable_kwh",
    "expected_kwh",
    "expected_value",
    "flags",
]


@dataclass(frozen=True)
class Candidates:
    """All that the queue needs from all the customers. Its size does not grow with their number."""

    shortlist: pd.DataFrame
    outlook: pd.DataFrame
    counts: Counter[str]


def valued_rows(scored: Scored) -> Iterator[pd.DataFrame]:
    """The queue's customers, a partition at a time, with what a visit to each is worth."""
    for everyone in scored.rows():
        rows = everyone[everyone["is_member"]]
        score, probability, kwh = (
            rows[name].to_numpy() for name in ("score", "probability", "recoverable_kwh")
        )
        settings, kwh_scale = scored.scorer.settings.queue, scored.scorer.estimator.kwh_scale
        yield rows.assign(**valued(score, probability, kwh, settings, kwh_scale))


def area_columns(scored: Scored) -> list[str]:
    return AREA_COLUMNS if scored.balance else []


def rank_customers(scored: Scored) -> Candidates:
    settings, counts = scored.scorer.settings.queue, Counter[str]()
    kept: list[pd.DataFrame] = []
    for rows in valued_rows(scored):
        counts.update(rows["excluded_because"].value_counts().to_dict())
        counts.update(customers=len(rows), scored=int(rows["score"].count()))
        counts += Counter(must_visit=int(rows["called_for"].count()))
        kept.append(contenders(rows, settings))
        if sum(map(len, kept[1:])) > _ROWS_AT_ONCE:
            kept = [_still_in_the_running(pd.concat(kept, ignore_index=True), settings)]
    rows = pd.concat(kept, ignore_index=True)
    return Candidates(shortlist(rows, settings), outlook(rows, settings), counts)


def _still_in_the_running(rows: pd.DataFrame, settings: QueueSettings) -> pd.DataFrame:
    return rows.loc[shortlist(rows, settings).index.union(outlook(rows, settings).index)]


def write_scores(scored: Scored, entries: pd.DataFrame, path: Path) -> None:
    """Every customer's score, with who was selected and how."""
    selected = entries[["customer_id", "rank", "selected_as", "source"]].astype({"rank": "Int64"})
    selected = selected.assign(rank=selected["rank"].mask(selected["selected_as"] == "desk_review"))

    def marked(rows: pd.DataFrame) -> pa.Table:
        rows = rows.merge(selected, "left", "customer_id")
        rows = rows[[*SCORE_COLUMNS, *selected.columns[1:], *area_columns(scored)]]
        # An event or a relapse brings in some who would have been left out.
        rows.loc[rows["selected_as"].isin(VISITS), "excluded_because"] = None
        return pa.Table.from_pandas(rows, preserve_index=False)

    tables = map(marked, valued_rows(scored))
    first = next(tables)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
