from collections import defaultdict

import pandas as pd
import pytest

from metersift.consumption.bills import ledger_of
from metersift.consumption.monthly import monthly_series
from metersift.settings.sources import Source
from metersift.sources.export import Export


@pytest.fixture
def read(tmp_path, settings):
    """The kept rows of a file with this content, as plain values."""

    def rows_of(content, table="readings", name="file.csv", limits=None, **source):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        chosen = settings.limits.model_copy(update=limits or {})
        rows = []
        for batch in Export(path, table, Source(**source), chosen):
            kept = batch.typed[batch.verdicts.is_kept]
            dates = {n: kept[n].dt.strftime("%Y-%m-%d") for n in kept.select_dtypes("datetime")}
            rows += kept.assign(**dates).to_dict("records")
        return sorted(rows, key=lambda row: row["line"])

    return rows_of


@pytest.fixture
def opened(tmp_path, settings):
    def export_of(content, table="readings", name="file.csv", **source):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Export(path, table, Source(**source), settings.limits)

    return export_of


@pytest.fixture
def months(opened):
    """The kWh of each month, over all customers, once these files are delivered in turn."""

    def kwh_of(*contents, **source):
        kept = [
            rows.typed[rows.verdicts.is_kept].assign(delivery=number)
            for number, content in enumerate(contents)
            for rows in opened(content, **source)
        ]
        series = monthly_series(ledger_of(pd.concat(kept, ignore_index=True)))
        return series.groupby("month")["kwh"].sum().round(3).to_dict()

    return kwh_of


@pytest.fixture
def verdicts(opened):
    """The lines that are not stored, by the code of their verdict."""

    def lines_of(content, **source):
        found = defaultdict(list)
        for rows in opened(content, **source):
            for kind, verdict in enumerate(rows.verdicts.kinds):
                lines = rows.batch.lines[rows.verdicts.kind_of_row == kind]
                found[verdict.finding.code] += lines.tolist()
        return found

    return lines_of


@pytest.fixture
def small_batches(monkeypatch, settings):
    """Files of a few kB come in several batches, as large ones do."""
    monkeypatch.setattr("metersift.sources.formats.delimited.BATCH_CELLS", 1000)
    monkeypatch.setattr("metersift.sources.formats.delimited._BLOCK_BYTES", 4000)
    monkeypatch.setattr("metersift.sources.formats.delimited._LINES_A_BLOCK", 0)
    monkeypatch.setattr("metersift.sources.preview._HEAD_CELLS", 1)
