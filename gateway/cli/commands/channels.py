"""The commands for the channels that get alerts."""

import asyncio
from typing import Annotated

import typer
from typer import Argument

from gateway.cli.commands.options import (
    ConfigFile,
    Workspace,
    load,
)
from lakegraph.model.caller import DEFAULT_WORKSPACE

channel_commands = typer.Typer(help="Try the channels that get alerts.", no_args_is_help=True)


@channel_commands.command("test")
def test_channel(
    name: Annotated[str, Argument(help="The name of a webhook or a mail channel.")],
    config: ConfigFile = None,
    workspace: Workspace = DEFAULT_WORKSPACE,
) -> None:
    """Send a channel a test message, and check that its user sees something."""
    from gateway.cli.channels import try_channel

    if not asyncio.run(try_channel(load(config), workspace, name)):
        raise typer.Exit(1)
