"""Commands that close a case and show the return."""

import typer

commands = typer.Typer()
