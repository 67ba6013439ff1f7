"""Commands that take data in and give it out."""

import inspect
import tempfile
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from metersift.cli.invocation import Invocation
from metersift.cli.reading_options import (
    Columns,
    Named,
    Options,
    ReadingOptions,
    Sheet,
    TableName,
    Where,
)
from metersift.cli.terminal import progress, say, show_table
from metersift.common.errors import DataRefusedError, UsageError
from metersift.common.loading import loading_libraries
from metersift.tables import DECLARATIONS, TABLES, Table

if TYPE_CHECKING:
    from metersift.pipelines.ingest.review import Staged

_SHOWN_MONTHS, _SHOWN_ROWS = 12, 3
_OF_THE_LEDGER = ("orders", "visits", "reports", "cases", "payments", "changes")
Exportable = StrEnum("Exportable", list(dict.fromkeys(["consumption", *TABLES, *_OF_THE_LEDGER])))  # type: ignore[misc]
Files = Annotated[list[Path] | None, typer.Option(metavar="FILE", help="May be repeated.")]

commands = typer.Typer()


@commands.command()
def check(
    context: typer.Context,
    table: TableName,
    file: Path,
    out: Annotated[
        Path | None, typer.Option(help="Write the monthly series, or the rows, as CSV.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write the findings as HTML, and the bad rows beside it.")
    ] = None,
    column: Columns = None,
    where: Where = None,
    sheet: Sheet = None,
    source: Named = None,
    option: Options = None,
) -> None:
    """Show how a file would be read, and its findings. Nothing is stored."""
    from metersift.settings.sources import Upload

    invocation: Invocation = context.obj
    options = ReadingOptions(source, column, where, sheet, option)
    upload = Upload(file, cast(Table, table.value), options.source_for(file, invocation.settings()))
    _require_writable(out, report, never=file)
    with tempfile.TemporaryDirectory() as scratch:
        with progress(f"Reading {file.name}"):
            with loading_libraries():
                from metersift.language import Language
                from metersift.pipelines.ingest.pipeline import dry_run
                from metersift.pipelines.ingest.review import write_report

            review = dry_run(invocation.root, invocation.overrides, upload, Path(scratch))
        for staged in review.staged:
            _show_findings(staged)
            if staged.delivery.rows_stored:
                _show_contents(staged, out)
        verdict = review.forecast
        if report:
            write_report(review, report, verdict, Language(invocation.settings().language))
    for path in review.bad_rows.values():
        say(f"The bad rows are in {path}.")
    if review.objections:
        raise DataRefusedError(f"{verdict} {review.causes}")
    say(verdict)


def _show_findings(staged: "Staged") -> None:
    delivery, energy = staged.delivery, staged.energy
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
    if DECLARATIONS[delivery.table].is_metered:
        rows = [("In the file", "", f"{energy.in_file:,.1f}")]
        for each in energy.left_out:
            count = f"{each.rows:,}" if each.rows else ""
            rows.append((f"  {each.cause.message}", count, f"{each.kwh:,.1f}"))
        rows.append(("In the months", "", f"{energy.in_months:,.1f}"))
        show_table(["Where the kWh went", "rows", "kWh"], rows)


def _show_contents(staged: "Staged", out: Path | None) -> None:
    """The months of a metered table, or the first rows of another. `out` gets all of them."""
    from metersift.pipelines.export import first_rows, monthly_totals

    table = DECLARATIONS[staged.delivery.table]
    if table.is_metered:
        latest = monthly_totals(staged.delivery, out).tail(_SHOWN_MONTHS)
        rows = [(month, f"{count:,}", f"{kwh:,.1f}") for month, count, kwh in latest.itertuples()]
        show_table(["month", table.id_column.replace("_id", "s"), "kWh"], rows)
    else:
        # Turned on its side, a line for each column, so that any number of columns can be read.
        cells = first_rows(staged.delivery, _SHOWN_ROWS, out).astype("str").fillna("")
        headings = ["column", *(f"line {line}" for line in cells.index)]
        show_table(headings, [(name, *cells[name]) for name in cells.columns])


def _require_writable(*paths: Path | None, never: Path | None = None) -> None:
    for path in filter(None, paths):
        if not path.parent.is_dir() or path.is_dir():
            raise UsageError(f"Cannot write {path}.", "Name a file in a folder that exists.")
        if never and path.resolve() == never.resolve():
            raise UsageError(f"{path} is the file being read.", "Name another output file.")


def _with_an_option_a_table(command: Callable[..., None]) -> Callable[..., None]:
    """Typer reads options from the signature, where `**files` becomes --readings and so on."""
    signature = inspect.signature(command)
    context, *others, _files = signature.parameters.values()
    tables = [
        inspect.Parameter(table, context.kind, default=None, annotation=Files) for table in TABLES
    ]
    command.__signature__ = signature.replace(parameters=[context, *tables, *others])  # type: ignore[attr-defined]
    return command


@commands.command()
@_with_an_option_a_table
def ingest(
    context: typer.Context,
    column: Columns = None,
    where: Where = None,
    sheet: Sheet = None,
    source: Named = None,
    option: Options = None,
    override: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="Accept a critical finding.")
    ] = None,
    reason: Annotated[str, typer.Option(help="Why it is accepted; kept with the delivery.")] = "",
    **files: list[Path] | None,
) -> None:
    """Check files, or what is new in a source's database, and store all of them or none."""
    from metersift.settings.sections import accepted_codes
    from metersift.settings.sources import Upload, require_file

    invocation: Invocation = context.obj
    settings = invocation.settings()
    options = ReadingOptions(source, column, where, sheet, option)
    uploads = [
        Upload(path.resolve(), table, options.source_for(path, settings))
        for table in TABLES
        for path in files[table] or []
    ]
    for upload in uploads:
        require_file(upload.path, settings.limits)
    if not uploads:
        _require_database(options, invocation)
    accepted = accepted_codes(override, reason)
    invocation.reading(create=True)
    databases = [] if uploads else [source]
    invocation.run_flow("ingest", uploads=uploads, accepted=accepted, sources=databases)


def _require_database(options: ReadingOptions, invocation: Invocation) -> None:
    source = options.named_source(invocation.settings())
    if not (source and (source.url or source.query)):
        choices = ", ".join(f"--{table}" for table in TABLES)
        raise UsageError("No file is given.", f"Use {choices}, or --source for a database.")
    if options.change_the_source:
        raise UsageError(
            "A database is read as its source says, with no other options.",
            f"Put them under sources.{options.name} in metersift.yaml.",
        )


@commands.command()
def export(
    context: typer.Context,
    what: Exportable,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="Where to write it.")],
) -> None:
    """Write the monthly series, a table as it is in force, or part of the ledger, as CSV."""
    from metersift.pipelines.export import export as write

    _require_writable(out)
    rows = write(context.obj.reading(), what.value, out)
    say(f"Wrote {rows:,} rows of {what} to {out}.")


@commands.command()
def withdraw(
    context: typer.Context,
    delivery: Annotated[str, typer.Argument(help="Its id or number, as 'status' lists it.")],
    reason: Annotated[str, typer.Option(help="Kept with the withdrawal.")] = "",
) -> None:
    """Take a stored delivery out of use, without deleting it."""
    from metersift.pipelines.ingest.withdrawal import withdraw_delivery

    with context.obj.writing() as job:
        found = withdraw_delivery(job, delivery, reason)
    say(f"Delivery {found.id} ({found.file_name}) is out of use. Published queues are unchanged.")
