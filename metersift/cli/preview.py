"""What `check` prints of a staged file."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from metersift.cli.terminal import say, show_table
from metersift.pipelines.export import monthly_series_in_parts, rows_in_parts, written
from metersift.pipelines.ingest.review import Staged
from metersift.quality.energy import EnergyAccount
from metersift.store.dataset import Dataset
from metersift.tables import DECLARATIONS

_SHOWN_MONTHS = 12
_SHOWN_ROWS = 3


def show_findings(staged: Staged) -> None:
    delivery = staged.delivery
    show_table(["", ""], staged.how_read.items())
    say(
        f"{delivery.rows_read:,} rows read: {delivery.rows_stored:,} good, "
        f"{delivery.rows_quarantined:,} bad, {delivery.rows_filtered:,} left out."
    )
    for finding in delivery.findings:
        say(f"{finding.severity}: {finding}", finding.severity)
        if finding.severity != "info":
            for example in finding.examples:
                say(f"    {example}")


def show_contents(staged: Staged, out: Path | None) -> None:
    """The months of a metered table, or the first rows of another. `out` gets all of them."""
    delivery, table = staged.delivery, DECLARATIONS[staged.delivery.table]
    if table.is_metered:
        _show_energy(staged.energy)
    if not delivery.rows_stored:
        return
    if table.is_metered:
        series = monthly_series_in_parts(Dataset([delivery]), delivery.parts, table.name)
        _show_months(written(series, out), table.id_column.replace("_id", "s"))
    else:
        _show_first_rows(written(rows_in_parts(delivery), out))


def _show_energy(energy: EnergyAccount) -> None:
    rows = [
        ("In the file", "", energy.in_file),
        *(
            (f"  {each.why}", f"{each.rows:,}" if each.rows else "", each.kwh)
            for each in energy.left_out
        ),
        ("In the months", "", energy.in_months),
    ]
    show_table(["Where the kWh went", "rows", "kWh"], [(*row, f"{kwh:,.1f}") for *row, kwh in rows])


def _show_months(parts: Iterable[pd.DataFrame], whose: str) -> None:
    by_part = [part.groupby("month")["kwh"].agg(["size", "sum"]) for part in parts]
    latest = pd.concat(by_part).groupby("month").sum().tail(_SHOWN_MONTHS)
    rows = [(month, f"{count:,}", f"{kwh:,.1f}") for month, count, kwh in latest.itertuples()]
    show_table(["month", whose, "kWh"], rows)


def _show_first_rows(parts: Iterable[pd.DataFrame]) -> None:
    """Turned on its side, a line for each column, so that any number of columns can be read."""
    firsts = pd.concat([part.head(_SHOWN_ROWS) for part in parts]).sort_index().head(_SHOWN_ROWS)
    cells = firsts.astype("str").fillna("")
    headings = ["column", *(f"line {line}" for line in firsts.index)]
    show_table(headings, [(name, *cells[name]) for name in cells.columns])
