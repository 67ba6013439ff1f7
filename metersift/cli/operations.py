"""Commands for the operator."""

import json
import signal
import threading
from contextlib import ExitStack
from typing import Annotated

import typer

from metersift.cli.invocation import Invocation

_LOOPBACK = ("127.0.0.1", "localhost")
_SHOWN_DELIVERIES = 8

commands = typer.Typer()


@commands.command()
def init(context: typer.Context) -> None:
    """Create a workspace with a commented metersift.yaml."""
    workspace = context.obj.workspace(create=True)
    print(f"Workspace: {workspace.root}\nPut exports in inbox/, then run 'metersift run'.")


@commands.command()
def serve(context: typer.Context) -> None:
    """Run the monthly schedule, the Prefect UI and the MLflow UI until stopped."""
    from metersift.cli.terminal import progress, say
    from metersift.servers.serving import services

    invocation: Invocation = context.obj
    workspace, settings = invocation.workspace(create=True), invocation.settings()
    if settings.serve.host not in _LOOPBACK:
        say(
            f"The UIs listen on {settings.serve.host} with no login. Guard them.",
            "warning",
        )
    stop = threading.Event()
    with ExitStack() as stack:
        with progress("Starting the servers"):
            addresses, children = stack.enter_context(
                services(workspace, settings, invocation.overrides)
            )
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        say(f"Prefect UI: {addresses.prefect_api.removesuffix('/api')}")
        say(f"MLflow UI:  {addresses.mlflow}")
        say(f"Schedule:   {settings.schedule.cron} ({settings.schedule.timezone}). Ctrl-C stops.")
        while not stop.wait(0.5):
            for child in children:
                child.require_alive()
    say("Stopped.")


@commands.command()
def status(
    context: typer.Context,
    as_json: Annotated[bool, typer.Option("--json", help="Print it for a program.")] = False,
) -> None:
    """Show the data, the champion, the queue and the last run. Exits 1 if any needs attention."""
    from metersift.cli.terminal import say, show_table
    from metersift.stages.status import status_of

    state = status_of(context.obj.workspace(), context.obj.settings())
    if as_json:
        print(json.dumps(state, indent=1))
    else:
        queue, run, served = state["queue"], state["last_run"], state["served"]
        facts = {
            "workspace": state["workspace"],
            "readings through": state["latest_month"],
            "waiting in the inbox": len(state["inbox"]),
            "champion": state["champion"] and f"version {state['champion']}",
            "queue": queue and "{month}, revision {revision}, {entries} visits".format(**queue),
            "last run": run and "{command}: {state}, {at}".format(**run),
            "served at": served and "{prefect_api} and {mlflow}".format(**served),
        }
        show_table(["", ""], [(name, "none" if v is None else v) for name, v in facts.items()])
        if recent := state["deliveries"][-_SHOWN_DELIVERIES:]:
            show_table(
                ["delivery", "table", "file", "rows", "in use"], [list(d.values()) for d in recent]
            )
        for problem in state["problems"]:
            say(problem, "critical")
    raise typer.Exit(1 if state["problems"] else 0)
