"""The commands and their flags. Each imports what it needs when it runs, to start quickly."""

import asyncio
import io
import sys
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from gateway.cli.console import err, start_logging
from lakegraph.model.caller import DEFAULT_WORKSPACE, Role
from lakegraph.model.errors import BadInput, LakegraphError, for_operator
from lakegraph.model.impact import PlannedChange

if TYPE_CHECKING:
    from gateway.config import Config

app = typer.Typer(
    help="A GraphQL metadata gateway for lakehouses.",
    no_args_is_help=True,
    add_completion=False,
    # A traceback with locals would print secrets.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

DEMO = Path(".lakegraph/demo")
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
Port = Annotated[int | None, Option(min=0, max=65535, help="Default: 8000. 0 takes a free one.")]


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


@app.command()
def demo(
    port: Port = None,
    state: Annotated[Path, Option(metavar="DIR", help="Where the demo keeps its files.")] = DEMO,
) -> None:
    """Build a sample lakehouse, serve it, and print sign-in links."""
    from gateway.cli.serving import run_demo

    run_demo(state, port)


@app.command()
def init(
    trino: Annotated[
        str | None, Option(metavar="URL", help="Trino's coordinator. Without this, init asks.")
    ] = None,
    url: Annotated[
        str, Option(help="The gateway's address, as Trino reaches it.")
    ] = "http://127.0.0.1:8000",
    engine: Annotated[str, Option(help="A name for this Trino.")] = "trino",
    service_user: Annotated[str, Option(help="The gateway's own user in Trino.")] = "lakegraph",
    ca_file: Annotated[
        Path | None, Option(metavar="FILE", help="Signed the certificate of --trino.")
    ] = None,
    issuer: Annotated[
        str | None, Option(metavar="URL", help="Your OpenID provider. Default: local tokens.")
    ] = None,
    audience: Annotated[str, Option(help="The audience of its tokens.")] = "lakegraph",
    store: Annotated[
        str | None, Option(metavar="URL", help="A PostgreSQL database. Default: a SQLite file.")
    ] = None,
    config: Annotated[Path, Option(metavar="FILE", help="The file to write.")] = Path(
        "lakegraph.toml"
    ),
) -> None:
    """Write a config file, and a file for Trino's event listener with a new key."""
    from gateway.cli.init import Answers, ask, write_files

    answers = Answers(trino or "", url, engine, service_user, ca_file, issuer, audience, store)
    asyncio.run(write_files(config, answers if trino else ask(config, answers)))


@app.command()
def serve(
    config: ConfigFile = None,
    host: Annotated[str | None, Option(help="Default: 127.0.0.1.")] = None,
    port: Port = None,
    workers: Annotated[int | None, Option(min=1, help="Processes. Default: 1.")] = None,
    trino: Annotated[str | None, Option(metavar="URL", help="A first look at a Trino.")] = None,
    lake: Annotated[
        Path | None, Option(metavar="DIR", help="A first look at Delta tables.")
    ] = None,
    user: Annotated[str | None, Option(help="Whose view a first look shows.")] = None,
    ca_file: Annotated[
        Path | None, Option(metavar="FILE", help="Signed the certificate of --trino.")
    ] = None,
) -> None:
    """Migrate the store and serve. With --trino or --lake, no config file is needed."""
    from gateway.cli.serving import FirstLook, run_configured, run_first_look

    if trino or lake:
        if config or (workers or 1) > 1:
            raise BadInput("A first look takes neither --config nor --workers.")
        run_first_look(FirstLook(trino, lake, user, ca_file), host, port)
    elif user or ca_file:
        raise BadInput("--user and --ca-file go with --trino or --lake.")
    else:
        run_configured(config, host, port, workers)


@app.command()
def sync(
    names: Annotated[list[str] | None, Argument(help="Engines and sources. Default: all.")] = None,
    config: ConfigFile = None,
    accept_removals: Annotated[
        bool, Option("--accept-removals", help="Apply held removals.")
    ] = False,
) -> None:
    """Refresh engine snapshots and configured sources."""
    from gateway.cli.maintenance import sync_all

    _exit(asyncio.run(sync_all(_config(config), names or None, accept_removals=accept_removals)))


@app.command()
def setup(config: ConfigFile = None) -> None:
    """Migrate the store, and make and check the engines' quality storage. `serve` does this too."""
    from gateway.cli.maintenance import set_up

    _exit(asyncio.run(set_up(_config(config))))


@app.command()
def bootstrap(
    config: ConfigFile = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")
    ] = False,
) -> None:
    """Give Ranger the policies that keep system and internal schemas reserved."""
    from gateway.cli.maintenance import bootstrap_ranger

    _exit(asyncio.run(bootstrap_ranger(_config(config), dry_run=dry_run)))


@app.command()
def reseal(
    config: ConfigFile = None,
    new_key: Annotated[
        bool, typer.Option("--new-key", help="First put a new key at the top of the key file.")
    ] = False,
) -> None:
    """Encrypt every connection's secrets again, under the first key."""
    from gateway.cli.maintenance import reseal_secrets

    _exit(asyncio.run(reseal_secrets(_config(config), new_key=new_key)))


@app.command()
def backup(file: Annotated[Path, Argument(help="A new file.")], config: ConfigFile = None) -> None:
    """Copy a SQLite store to a file. Servers can go on writing."""
    from gateway.cli.maintenance import back_up_store

    back_up_store(_config(config), file)


@app.command()
def restore(
    file: Annotated[Path, Argument(help="What `backup` wrote.")],
    config: ConfigFile = None,
    replace: Annotated[bool, Option("--replace", help="Overwrite a store that exists.")] = False,
) -> None:
    """Make a SQLite store from a backup. Stop the servers first."""
    from gateway.cli.maintenance import restore_store

    restore_store(_config(config), file, replace=replace)


@app.command()
def prune(config: ConfigFile = None) -> None:
    """Delete what [retention] no longer keeps. `serve` does this every hour."""
    from gateway.cli.maintenance import prune_store

    asyncio.run(prune_store(_config(config)))


@app.command()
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
        _exit(upload(url, name or kind, sources, assigned))
    from gateway.cli.maintenance import ingest_paths

    _exit(asyncio.run(ingest_paths(_config(config), name or kind, sources)))


class Checked(StrEnum):
    DROP = "drop"
    RENAME = "rename"
    RETYPE = "retype"
    LOGIC = "logic"
    DIFF = "diff"


class ReportFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


@app.command()
def check(
    change: Annotated[
        Checked, Argument(case_sensitive=False, help="What is planned, or diff for two versions.")
    ],
    dataset: Annotated[
        str, Argument(help="A name, such as catalog.schema.table, or a URN. For diff: OLD.")
    ],
    column: Annotated[str | None, Argument(help="One of its columns. For diff: NEW.")] = None,
    report_format: Annotated[
        ReportFormat, Option("--format", case_sensitive=False, help="For diff.")
    ] = ReportFormat.TEXT,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="For diff: a setting of the dbt or sql source."),
    ] = None,
    allow_maybe: Annotated[
        bool, Option("--allow-maybe", help="Pass when things only may break, or a source is stale.")
    ] = False,
    url: ServerUrl = None,
    config: ConfigFile = None,
    workspace: Workspace = DEFAULT_WORKSPACE,
    user: CallerName = None,
    role: CallerRoles = None,
    group: CallerGroups = None,
) -> None:
    """Print what a change would break. Exits with 1 if anything would, and 2 if it cannot tell.

    `check diff OLD NEW` finds the changes between two dbt targets, or two folders of SQL.
    """
    from gateway.cli.asking import Asker
    from gateway.cli.checking import DEADLINE_SECONDS, Plan, report

    asker = Asker(url, config, workspace, user, role, group)
    if change is not Checked.DIFF:
        if settings or report_format is not ReportFormat.TEXT:
            raise BadInput("--set and --format go with `check diff`.")
        answer = asker.run(
            Plan(PlannedChange(change.name), dataset, column).check, DEADLINE_SECONDS
        )
        _exit(report(answer, allows_maybe=allow_maybe))
    if column is None:
        raise BadInput("`check diff` takes two paths: the old version, and the new one.")
    from gateway.cli import diff_check, diff_reports

    diff = diff_check.read_diff(Path(dataset), Path(column), settings or [])
    checked = asker.run(partial(diff_check.check_diff, diff), DEADLINE_SECONDS)
    status = checked.exit_status(allows_maybe=allow_maybe)
    diff_reports.PRINTERS[report_format](checked, status)
    raise typer.Exit(status)


@app.command()
def leaks(
    users: Annotated[list[str], Argument(help="Whose leaks to find.")],
    fail: Annotated[
        bool, Option("--fail", help="Exit with 1 for an open leak, and 2 if it cannot tell.")
    ] = False,
    allow_maybe: Annotated[
        bool, Option("--allow-maybe", help="Pass on unconfirmed leaks, and on incomplete lineage.")
    ] = False,
    within: Annotated[
        str | None, Option(metavar="NAME", help="Follow only this catalog, schema or table.")
    ] = None,
    accepted: Annotated[bool, Option("--accepted", help="List accepted leaks too.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    their_role: Annotated[
        list[str] | None, Option(help="A role of those users. Default: their latest token's.")
    ] = None,
    their_group: Annotated[
        list[str] | None, Option(help="A group of those users, likewise. '' stands for none.")
    ] = None,
    url: ServerUrl = None,
    config: ConfigFile = None,
    workspace: Workspace = DEFAULT_WORKSPACE,
    user: CallerName = None,
    role: CallerRoles = None,
    group: CallerGroups = None,
) -> None:
    """Print the readable copies of the columns that are denied or masked for some users."""
    from gateway.cli import leaks
    from gateway.cli.asking import Asker

    if allow_maybe and not fail:
        raise BadInput("--allow-maybe goes with --fail.")
    roles, groups = (None if not it else [*filter(None, it)] for it in (their_role, their_group))
    question = leaks.Question(users, roles, groups, within, accepted)
    asker = Asker(url, config, workspace, user, role, group)
    reports = asker.run(question.reports, leaks.DEADLINE_SECONDS, [Role.STEWARD])
    (leaks.print_json if as_json else leaks.print_text)(reports)
    raise typer.Exit(leaks.exit_status(reports, allows_maybe=allow_maybe) if fail else 0)


@app.command()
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

    auth = _config(config).auth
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
app.add_typer(key_commands, name="key")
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
    print(asyncio.run(keys.create_key(_config(config), workspace, request)))


@key_commands.command("list")
def list_keys(config: ConfigFile = None, workspace: Workspace = DEFAULT_WORKSPACE) -> None:
    """List the keys, with when each was last used."""
    from gateway.cli import keys

    asyncio.run(keys.list_keys(_config(config), workspace))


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

    asyncio.run(keys.revoke_key(_config(config), workspace, name, owner))


channel_commands = typer.Typer(help="Try the channels that get alerts.", no_args_is_help=True)
app.add_typer(channel_commands, name="channel")


@channel_commands.command("test")
def test_channel(
    name: Annotated[str, Argument(help="The name of a webhook or a mail channel.")],
    config: ConfigFile = None,
    workspace: Workspace = DEFAULT_WORKSPACE,
) -> None:
    """Send a channel a test message, and check that its user sees something."""
    from gateway.cli.channels import try_channel

    if not asyncio.run(try_channel(_config(config), workspace, name)):
        raise typer.Exit(1)


@app.command()
def schema(
    config: ConfigFile = None,
    baseline: Annotated[
        Path | None, Option(help="Print nothing, and fail if the schema breaks or outgrows this.")
    ] = None,
    advance: Annotated[bool, Option(help="Add to the baseline what is new.")] = False,
) -> None:
    """Print the GraphQL schema. It is the same for every configuration."""
    from gateway.cli.schema_baseline import check_baseline
    from resolvers.schema import build_schema

    if baseline:
        _exit(check_baseline(str(build_schema()), baseline, advance=advance))
    elif advance:
        raise BadInput("--advance needs --baseline.")
    else:
        print(build_schema())


@app.command()
def doctor(config: ConfigFile = None) -> None:
    """Check each dependency, and say how to mend what fails."""
    from gateway.cli.doctor import examine

    _exit(asyncio.run(examine(_config(config))))


def _config(file: Path | None) -> "Config":
    from gateway.config import load_config

    return load_config(file)


def _exit(succeeded: bool) -> None:
    raise typer.Exit(0 if succeeded else 1)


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
