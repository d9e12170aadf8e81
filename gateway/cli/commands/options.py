"""The flags that several commands take, and what those commands begin and end with."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from lakegraph.model.errors import BadInput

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


def load_existing(file: Path | None) -> "Config":
    """Load the config for a command that would only mislead if it made a new, empty store."""
    from gateway.config import DEFAULT_FILE
    from lakegraph.store.connect import DEFAULT_STORE

    config = load(file)
    is_configured = config.engines or "url" in config.store.model_fields_set
    if not (file or is_configured or DEFAULT_FILE.exists() or DEFAULT_STORE.exists()):
        raise BadInput(
            f"This folder has no {DEFAULT_FILE} and no {DEFAULT_STORE}. Run this in the gateway's "
            "folder, or pass --config, or --url if the command takes it."
        )
    return config


def finish(succeeded: bool) -> None:
    raise typer.Exit(0 if succeeded else 1)
