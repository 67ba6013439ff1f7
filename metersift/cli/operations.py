"""Commands for the operator."""

import json
import secrets
import signal
import threading
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from metersift.cli.invocation import Invocation
from metersift.cli.terminal import progress, say, show_table

if TYPE_CHECKING:
    from metersift.pipelines.status import Status

_SHOWN_ROWS = 8

commands = typer.Typer()


@commands.command()
def init(context: typer.Context) -> None:
    """Create a workspace with a commented metersift.yaml."""
    workspace = context.obj.reading(create=True).workspace
    print(f"Workspace: {workspace.root}\nPut exports in inbox/, then run 'metersift run'.")


@commands.command()
def serve(context: typer.Context) -> None:
    """Run the monthly schedule, the web app and both UIs, until stopped."""
    from metersift.pipelines.users import demo_logins, has_admin, link_of
    from metersift.servers.serving import services, watch
    from metersift.settings.operations import LOOPBACK

    invocation: Invocation = context.obj
    job = invocation.reading(create=True)
    workspace, settings = job.workspace, job.settings
    first_admin_token = "" if has_admin(job) else secrets.token_urlsafe(24)
    if settings.serve.host not in LOOPBACK:
        say(f"On {settings.serve.host} nothing has TLS, and only the web app a login.", "warning")
    stop = threading.Event()
    with ExitStack() as stack:
        with progress("Starting the servers"):
            addresses, children = stack.enter_context(
                services(workspace, settings, invocation.overrides, first_admin_token)
            )
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        say(f"Prefect UI: {addresses.prefect_api.removesuffix('/api')}")
        say(f"MLflow UI:  {addresses.mlflow}")
        say(f"Schedule:   {settings.schedule.cron} ({settings.schedule.timezone}). Ctrl-C stops.")
        say(f"Web app:    {addresses.outputs}")
        if logins := demo_logins(job):
            say(f"Sign in as: {logins}")
        if first_admin_token:
            say(f"Make the first admin, once: {link_of(job, first_admin_token)}")
        watch(workspace, settings.notify, children, stop, say)
    say("Stopped.")


@commands.command()
def status(
    context: typer.Context,
    as_json: Annotated[bool, typer.Option("--json", help="Print it for a program.")] = False,
) -> None:
    """Show the data, the champion, the queue and the last run. Exits 1 if any needs attention."""
    from metersift.pipelines.status import status_of

    state = status_of(context.obj.reading())
    if as_json:
        print(json.dumps(state.model_dump(mode="json"), indent=1))
    else:
        _show_status(state)
    raise typer.Exit(0 if state.ok else 1)


def _show_status(state: "Status") -> None:
    queue, run, served = state.queue, state.last_run, state.served
    facts = {
        "workspace": state.workspace,
        "readings through": state.latest_month,
        "waiting in the inbox": len(state.inbox),
        "champion": state.champion and f"version {state.champion}",
        "queue": queue and f"{queue.month}, revision {queue.revision}, {queue.entries} visits",
        "its orders": queue and ", ".join(f"{n} {state}" for state, n in queue.orders.items()),
        "visits to settle": len(state.unsettled_visits),
        "last run": run and f"{run.command}: {run.state}, {run.at:%Y-%m-%d %H:%M %Z}",
        "next run": state.schedule and state.schedule.coming,
        "served at": served and f"{served.prefect_api}\n{served.mlflow}\n{served.outputs}",
    }
    show_table(["", ""], [(name, "none" if fact is None else fact) for name, fact in facts.items()])
    if recent := state.deliveries[-_SHOWN_ROWS:]:
        rows = [(each.id, each.table, each.file, each.rows, each.in_use) for each in recent]
        show_table(["delivery", "table", "file", "rows", "in use"], rows)
    if unsettled := state.unsettled_visits[-_SHOWN_ROWS:]:
        show_table(["to settle", "visited on"], [(v.subject, v.inspected_on) for v in unsettled])
    for problem in state.problems:
        say(problem, "critical")
