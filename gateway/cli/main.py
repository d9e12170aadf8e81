"""The `lakegraph` command: the list of its commands, and how a failure ends one."""

import io
import sys
from typing import Annotated

import typer
from typer import Option

from gateway.cli.commands import browse, channels, checks, credentials, metadata, server, store
from gateway.cli.console import err, start_logging
from lakegraph.model.errors import BadInput, LakegraphError, for_operator

# In the order of `--help`.
COMMANDS = (
    server.demo,
    server.init,
    server.serve,
    server.doctor,
    browse.search,
    browse.get,
    browse.lineage,
    browse.query,
    metadata.apply,
    metadata.export,
    checks.check,
    checks.leaks,
    store.ingest,
    store.sync,
    store.setup,
    store.bootstrap,
    store.reseal,
    store.backup,
    store.restore,
    store.prune,
    credentials.token,
    server.schema,
)

app = typer.Typer(
    help="A GraphQL metadata gateway for lakehouses.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback with locals would print secrets.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in COMMANDS:
    app.command()(command)
app.add_typer(credentials.key_commands, name="key")
app.add_typer(channels.channel_commands, name="channel")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"lakegraph {version('lakegraph')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool,
        Option("--version", callback=_print_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    start_logging()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except LakegraphError as error:
        err.print(f"lakegraph: {for_operator(error)}", style="red")
        sys.exit(2 if isinstance(error, BadInput) else 1)
