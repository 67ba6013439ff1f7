"""The command that balances the network's energy."""

import typer

commands = typer.Typer()
