"""The commands that fill the store and look after it."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gateway.cli.commands.options import (
    ConfigFile,
    Workspace,
    finish,
    load,
    load_existing,
)
from lakegraph.model.caller import DEFAULT_WORKSPACE
from lakegraph.model.errors import BadInput


def sync(
    names: Annotated[list[str] | None, Argument(help="Engines and sources. Default: all.")] = None,
    config: ConfigFile = None,
    accept_removals: Annotated[
        bool, Option("--accept-removals", help="Apply held removals.")
    ] = False,
) -> None:
    """Refresh engine snapshots and configured sources."""
    from gateway.cli.maintenance import sync_all

    finish(asyncio.run(sync_all(load(config), names or None, accept_removals=accept_removals)))


def setup(config: ConfigFile = None) -> None:
    """Migrate the store, and make and check the engines' quality storage. `serve` does this too."""
    from gateway.cli.maintenance import set_up

    finish(asyncio.run(set_up(load(config))))


def bootstrap(
    config: ConfigFile = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")
    ] = False,
) -> None:
    """Give Ranger the policies that keep system and internal schemas reserved."""
    from gateway.cli.maintenance import bootstrap_ranger

    finish(asyncio.run(bootstrap_ranger(load(config), dry_run=dry_run)))


def reseal(
    config: ConfigFile = None,
    new_key: Annotated[
        bool, typer.Option("--new-key", help="First put a new key at the top of the key file.")
    ] = False,
) -> None:
    """Encrypt every connection's secrets again, under the first key."""
    from gateway.cli.maintenance import reseal_secrets

    finish(asyncio.run(reseal_secrets(load_existing(config), new_key=new_key)))


def backup(file: Annotated[Path, Argument(help="A new file.")], config: ConfigFile = None) -> None:
    """Copy a SQLite store to a file. Servers can go on writing."""
    from gateway.cli.maintenance import back_up_store

    back_up_store(load(config), file)


def restore(
    file: Annotated[Path, Argument(help="What `backup` wrote.")],
    config: ConfigFile = None,
    replace: Annotated[bool, Option("--replace", help="Overwrite a store that exists.")] = False,
) -> None:
    """Make a SQLite store from a backup. Stop the servers first."""
    from gateway.cli.maintenance import restore_store

    restore_store(load(config), file, replace=replace)


def prune(config: ConfigFile = None) -> None:
    """Delete what [retention] no longer keeps. `serve` does this every hour."""
    from gateway.cli.maintenance import prune_store

    asyncio.run(prune_store(load_existing(config)))


def ingest(
    kind: Annotated[str, Argument(help="The kind of source, such as openlineage.")],
    paths: Annotated[list[Path], Argument(help="Files or folders.")],
    config: ConfigFile = None,
    workspace: Workspace = DEFAULT_WORKSPACE,
    name: Annotated[str | None, Option(help="The source's name. Default: its kind.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting of the kind.")
    ] = None,
    url: Annotated[
        str | None, Option(help="Upload to this server, with the key in LAKEGRAPH_TOKEN.")
    ] = None,
) -> None:
    """Load files or folders. Good records are kept, and bad ones reported."""
    from gateway.cli.ingesting import assigned_values, source_settings, upload

    if url and (config or workspace != DEFAULT_WORKSPACE):
        raise BadInput("With --url, the key says which workspace, and no config file is read.")
    assigned = assigned_values(settings or [])
    sources = [source_settings(kind, path, workspace, assigned) for path in paths]
    if url:
        finish(upload(url, name or kind, sources, assigned))
    from gateway.cli.maintenance import ingest_paths

    finish(asyncio.run(ingest_paths(load(config), name or kind, sources)))
