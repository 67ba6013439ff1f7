"""The command that removes a customer."""

import typer

commands = typer.Typer()
