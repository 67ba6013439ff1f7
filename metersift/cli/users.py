"""Commands for the web app's accounts."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from metersift.cli.terminal import say, show_table

if TYPE_CHECKING:
    from metersift.pipelines.job import Job

Role = StrEnum("Role", "admin office crew")

accounts = typer.Typer(help="Say who may use the web app.", no_args_is_help=True)
commands = typer.Typer()
commands.add_typer(accounts, name="users")


@accounts.command()
def add(
    context: typer.Context,
    name: str,
    role: Annotated[Role, typer.Option(help="What they may see and do.")],
    crew: Annotated[int | None, typer.Option(min=1, help="For a crew, its number.")] = None,
) -> None:
    """Add a user, and print the one-time link with which they choose a password."""
    from metersift.pipelines.users import add_user

    job = context.obj.reading()
    _show_link(job, name, add_user(job, name, role.value, crew))


@accounts.command()
def reset(context: typer.Context, name: str) -> None:
    """End a user's password and sessions, and print a new one-time link."""
    from metersift.pipelines.users import reset_password

    job = context.obj.reading()
    _show_link(job, name, reset_password(job, name))


@accounts.command()
def remove(context: typer.Context, name: str) -> None:
    """Remove a user. Their sessions end at once, and what they recorded stays."""
    from metersift.pipelines.users import remove_user

    remove_user(context.obj.reading(), name)
    say(f"Removed {name}.")


@accounts.command("list")
def list_users(context: typer.Context) -> None:
    """Show the users."""
    from metersift.pipelines.users import all_users

    rows = [
        (user.name, user.role, user.crew or "", "chosen" if user.password_hash else "not yet")
        for user in all_users(context.obj.reading())
    ]
    show_table(["name", "role", "crew", "password"], rows)


def _show_link(job: "Job", name: str, token: str) -> None:
    from metersift.pipelines.users import LINK_DAYS, link_of

    say(f"Send {name} this link to choose a password. It works once, within {LINK_DAYS} days.")
    say(link_of(job, token))
