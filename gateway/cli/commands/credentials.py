"""The commands that make tokens and API keys."""

import asyncio
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer
from typer import Argument, Option

from gateway.cli.commands.options import (
    ConfigFile,
    Workspace,
    load,
    load_existing,
)
from lakegraph.model.caller import DEFAULT_WORKSPACE
from lakegraph.model.errors import BadInput


def token(
    user: Annotated[str, Argument(help="The user's name.")],
    config: ConfigFile = None,
    workspace: Workspace = DEFAULT_WORKSPACE,
    role: Annotated[
        list[str] | None, Option(help="steward, ingester, provisioner, platform_admin or yours.")
    ] = None,
    group: Annotated[list[str] | None, Option(help="A group.")] = None,
    hours: Annotated[float, Option(min=0, max=1e6, help="How long it lasts.")] = 12,
) -> None:
    """Print a token signed by the local key."""
    from gateway.auth.tokens import LocalKey
    from gateway.config import DEFAULT_FILE

    auth = load(config).auth
    if auth.issuer:
        raise BadInput(
            f"Tokens come from {auth.issuer}, so one signed here would be refused. "
            "For a machine, run `lakegraph key create`."
        )
    is_placed = config or DEFAULT_FILE.exists() or "key_file" in auth.model_fields_set
    if not (is_placed or auth.key_file.exists()):
        raise BadInput(
            f"This folder has no {DEFAULT_FILE} and no {auth.key_file.name}, and no gateway would "
            "accept a new key. Run this in the gateway's folder, or pass --config. The demo's is "
            ".lakegraph/demo/lakegraph.toml."
        )
    print(LocalKey(auth.key_file).sign(user, role or (), group or (), workspace, hours))


key_commands = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)
KeyName = Annotated[str, Argument(help="The key's name.")]


@key_commands.command("create")
def create_key(
    name: KeyName,
    config: ConfigFile = None,
    workspace: Workspace = DEFAULT_WORKSPACE,
    role: Annotated[list[str] | None, Option(help="A role, such as ingester.")] = None,
    user: Annotated[
        str | None, Option(help="The engine user that it reads as. Default: it cannot read.")
    ] = None,
    group: Annotated[list[str] | None, Option(help="A group of that user.")] = None,
    days: Annotated[
        float | None, Option(min=0, max=36_500, help="How long it lasts. Default: for ever.")
    ] = None,
) -> None:
    """Print a new key. Only its hash is stored, so it cannot be shown again."""
    from gateway.cli import keys
    from lakegraph.workspaces.keys import KeyRequest

    expires_at = None if days is None else datetime.now(UTC) + timedelta(days=days)
    request = KeyRequest(name, role or (), expires_at, user, group or ())
    print(asyncio.run(keys.create_key(load_existing(config), workspace, request)))


@key_commands.command("list")
def list_keys(config: ConfigFile = None, workspace: Workspace = DEFAULT_WORKSPACE) -> None:
    """List the keys, with when each was last used."""
    from gateway.cli import keys

    asyncio.run(keys.list_keys(load_existing(config), workspace))


@key_commands.command("revoke")
def revoke_key(
    name: KeyName,
    config: ConfigFile = None,
    workspace: Workspace = DEFAULT_WORKSPACE,
    owner: Annotated[
        str | None, Option(help="Whose personal key, if several have the name.")
    ] = None,
) -> None:
    """Revoke a key. Every server refuses it from its next request."""
    from gateway.cli import keys

    asyncio.run(keys.revoke_key(load_existing(config), workspace, name, owner))
