"""The command that removes a customer."""

import sys
from typing import Annotated

import typer

from metersift.common.errors import UsageError
from metersift.common.loading import loading_libraries

commands = typer.Typer()


@commands.command()
def erase(
    context: typer.Context,
    customer_id: str,
    reason: Annotated[
        str, typer.Option(help="Why, such as a request's number; kept in the receipt.")
    ],
    is_confirmed: Annotated[
        bool, typer.Option("--yes", help="Do not ask first, even if a case is open.")
    ] = False,
) -> None:
    """Remove a customer from the whole workspace, and keep them out of later deliveries."""
    from metersift.cli.terminal import progress, say, show_table

    if not reason.strip():
        raise UsageError("An erasure needs a reason.", "Add --reason 'why'.")
    with loading_libraries():
        from metersift.pipelines.erase import pipeline
        from metersift.pipelines.job import writing

    customer_id = customer_id.strip()
    with writing(context.obj.root, context.obj.overrides) as job:
        customer = pipeline.known_customer(job, customer_id)
        cases = [
            f"The case notified on {case.notified_on} is not closed: it is {case.state}. Once they "
            "are erased, it cannot be printed, decided or paid."
            for case in pipeline.open_cases(job, customer_id)
        ]
        is_asked = sys.stdin.isatty() and not is_confirmed
        if cases and not (is_asked or is_confirmed):
            raise UsageError(" ".join(cases), "Nothing was erased. Close it first, or add --yes.")
        for case in cases:
            say(case, "warning")
        if is_asked:
            say(f"Customer {customer_id}: {'; '.join(customer.details) or 'no name on record'}.")
            say("This edits deliveries, and earlier queues can then no longer be reproduced.")
            typer.confirm("Erase this customer for good?", abort=True)
        with progress("Erasing"):
            receipt, path = pipeline.erase(job, customer_id, reason)
    show_table(["removed", "how many"], receipt.removed.items())
    say("What remains:\n" + "\n".join(f"- {each}" for each in receipt.remains))
    say(f"Receipt: {path}")
