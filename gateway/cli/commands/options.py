"""The flags that several commands take, and what those commands begin and end with."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

if TYPE_CHECKING:
    from gateway.config import Config

ConfigFile = Annotated[
    Path | None,
    Option("--config", metavar="FILE", help="Default: lakegraph.toml, if there is one."),
]
Workspace = Annotated[str, Option(help="The workspace.")]
ServerUrl = Annotated[
    str | None, Option("--url", help="Ask this server, with the token in LAKEGRAPH_TOKEN.")
]
CallerName = Annotated[str | None, Option(help="Whose sight to use. Default: your login.")]
CallerRoles = Annotated[list[str] | None, Option(help="A role of that user.")]
CallerGroups = Annotated[list[str] | None, Option(help="A group of that user.")]


def load(file: Path | None) -> "Config":
    from gateway.config import load_config

    return load_config(file)


def finish(succeeded: bool) -> None:
    raise typer.Exit(0 if succeeded else 1)
