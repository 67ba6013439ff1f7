"""The command that reads a first export and proposes its `sources:`."""

import typer

commands = typer.Typer()
