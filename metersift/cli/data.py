"""Commands that take data in and give it out."""

import tempfile
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from metersift.cli.invocation import Invocation
from metersift.common.errors import DataRefusedError, UsageError, did_you_mean
from metersift.common.loading import loading_libraries
from metersift.tables import TABLES, Table

if TYPE_CHECKING:
    import pandas as pd

    from metersift.settings.sources import Source
    from metersift.stages.intake import Staged

TableName = StrEnum("TableName", TABLES)
Exportable = StrEnum("Exportable", ["consumption"])
Files = Annotated[list[Path] | None, typer.Option(metavar="FILE", help="May be repeated.")]
Columns = Annotated[
    list[str] | None, typer.Option("--column", metavar="OURS=THEIRS", help="Name a column.")
]
Where = Annotated[list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Keep these rows.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="Read only this sheet.")]
Named = Annotated[str | None, typer.Option(metavar="NAME", help="A source in metersift.yaml.")]
Options = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="KEY=VALUE", help="Such as decimal=comma or date_order=dmy."),
]
_SHOWN_MONTHS = 12

commands = typer.Typer()


def _source(
    invocation: Invocation,
    path: Path,
    name: str | None,
    columns: list[str] | None,
    where: list[str] | None,
    sheet: str | None,
    options: list[str] | None,
) -> "Source":
    from metersift.settings.sources import Source, source_for
    from metersift.settings.validation import merged, nested, validated

    sources = invocation.settings().sources
    if name and name not in sources:
        raise UsageError(f"There is no source '{name}'.", did_you_mean(name, sources))
    base = sources[name] if name else source_for(path, sources)
    if wrong := [each for each in columns or [] if "=" not in each]:
        raise UsageError(f"'{wrong[0]}' maps nothing.", "Write --column ours=theirs.")
    given = {
        "columns": {
            ours.strip().lower(): theirs
            for ours, theirs in (c.split("=", 1) for c in columns or [])
        },
        "where": base.where + (where or []),
        "sheet": sheet or base.sheet,
    }
    return validated(
        Source, merged([base.model_dump(), given, *map(nested, options or [])]), "option"
    )


@commands.command()
def check(
    context: typer.Context,
    table: TableName,
    file: Path,
    out: Annotated[
        Path | None, typer.Option(help="Write the monthly series, or the rows, as CSV.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write the findings as HTML.")] = None,
    column: Columns = None,
    where: Where = None,
    sheet: Sheet = None,
    source: Named = None,
    option: Options = None,
) -> None:
    """Show how a file would be read, and its findings. Nothing is stored."""
    from metersift.cli.terminal import progress
    from metersift.settings.sources import Upload

    invocation: Invocation = context.obj
    settings = invocation.settings()
    kind: Table = TABLES[TABLES.index(table.value)]
    upload = Upload(file, kind, _source(invocation, file, source, column, where, sheet, option))
    _require_writable(out, report, never=file)
    with tempfile.TemporaryDirectory() as scratch:
        with progress(f"Reading {file.name}"):
            with loading_libraries():
                from metersift.stages.intake import dry_run

            staged = dry_run(upload, settings, invocation.root, Path(scratch))
        _show_findings(staged)
        _show_rows(staged, out)
    verdict = "It would be refused." if staged.objections else "It would be accepted."
    if report:
        from metersift.reports.pages import render

        report.write_text(render("ingest.html", staged=[staged], verdict=verdict), encoding="utf-8")
    if staged.objections:
        raise DataRefusedError(" ".join([verdict, *map(str, staged.objections)]))


def _require_writable(*paths: Path | None, never: Path | None = None) -> None:
    for path in filter(None, paths):
        if not path.parent.is_dir() or path.is_dir():
            raise UsageError(f"Cannot write {path}.", "Name a file in a folder that exists.")
        if never and path.resolve() == never.resolve():
            raise UsageError(f"{path} is the file being read.", "Name another output file.")


def _show_findings(staged: "Staged") -> None:
    from metersift.cli.terminal import say, show_table

    delivery = staged.delivery
    show_table(["", ""], staged.understanding.items())
    say(
        f"{delivery.rows_read:,} rows read: {delivery.rows_stored:,} good, "
        f"{delivery.rows_quarantined:,} bad, {delivery.rows_filtered:,} left out."
    )
    for finding in delivery.findings:
        say(f"{finding.severity}: {finding}", finding.severity)


def _show_rows(staged: "Staged", out: Path | None) -> None:
    import pandas as pd

    from metersift.cli.terminal import show_table
    from metersift.stages.series import monthly_series_in_parts, rows_in_parts
    from metersift.store.dataset import Dataset

    delivery = staged.delivery
    if not delivery.rows_stored:
        return
    if delivery.table != "readings":
        first, *_ = [part.head(5) for part in _written(rows_in_parts(delivery), out)]
        show_table(list(first.columns), first.astype("str").fillna("").to_numpy().tolist())
        return
    parts = _written(monthly_series_in_parts(Dataset([delivery]), delivery.parts), out)
    totals = pd.concat(part.groupby("month")["kwh"].agg(["size", "sum"]) for part in parts)
    months = totals.groupby("month").sum().tail(_SHOWN_MONTHS).itertuples()
    show_table(
        ["month", "customers", "kWh"], [(m, f"{n:,}", f"{kwh:,.1f}") for m, n, kwh in months]
    )


def _written(parts: Iterable["pd.DataFrame"], out: Path | None) -> Iterable["pd.DataFrame"]:
    from metersift.store.spreadsheet_text import write_csv

    for number, part in enumerate(parts):
        if out:
            write_csv(part, out, append=number > 0)
        yield part


@commands.command()
def ingest(
    context: typer.Context,
    readings: Files = None,
    customers: Files = None,
    inspections: Files = None,
    network: Files = None,
    supply: Files = None,
    events: Files = None,
    column: Columns = None,
    where: Where = None,
    sheet: Sheet = None,
    source: Named = None,
    option: Options = None,
    override: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="Accept a critical finding.")
    ] = None,
    reason: Annotated[str, typer.Option(help="Why it is accepted; kept with the delivery.")] = "",
) -> None:
    """Check files and store them as deliveries: all of them, or none."""
    from metersift.settings.sources import Upload, require_file

    invocation: Invocation = context.obj
    files: dict[Table, list[Path] | None] = {
        "customers": customers,
        "readings": readings,
        "inspections": inspections,
        "network": network,
        "supply": supply,
        "events": events,
    }
    uploads = [
        Upload(
            path.resolve(), table, _source(invocation, path, source, column, where, sheet, option)
        )
        for table, paths in files.items()
        for path in paths or []
    ]
    if not uploads:
        raise UsageError("No file is given.", "Use --readings, --customers or --inspections.")
    if override and not reason.strip():
        raise UsageError("An override needs a reason.", "Add --reason 'why the data is right'.")
    for upload in uploads:
        require_file(upload.path, invocation.settings().limits)
    invocation.workspace(create=True)
    invocation.run_flow("ingest", uploads=uploads, accepted=dict.fromkeys(override or [], reason))


@commands.command()
def export(
    context: typer.Context,
    what: Exportable,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="Where to write it.")],
) -> None:
    """Write the stored monthly series as CSV."""
    from metersift.cli.terminal import say
    from metersift.stages.series import monthly_series_in_parts
    from metersift.store.dataset import Dataset
    from metersift.store.deliveries import deliveries_in_use

    invocation: Invocation = context.obj
    _require_writable(out)
    dataset = Dataset(deliveries_in_use(invocation.workspace()))
    parts = len(dataset.bucket_ranges(invocation.settings().compute.partition_rows))
    rows = sum(map(len, _written(monthly_series_in_parts(dataset, parts), out)))
    say(f"Wrote {rows:,} rows of {what} to {out}.")


@commands.command()
def withdraw(
    context: typer.Context,
    delivery: Annotated[str, typer.Argument(help="Its id or number, as 'status' lists it.")],
    reason: Annotated[str, typer.Option(help="Kept with the withdrawal.")] = "",
) -> None:
    """Take a stored delivery out of use, without deleting it."""
    from metersift.cli.terminal import say
    from metersift.store import deliveries

    workspace = context.obj.workspace()
    with workspace.locked(wait_seconds=2):
        found = deliveries.find_delivery(workspace, delivery)
        deliveries.withdraw(workspace, found, reason)
    say(f"Delivery {found.id} ({found.file_name}) is out of use. Published queues are unchanged.")
