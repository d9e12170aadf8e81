"""The commands that treat metadata as files: `apply` and `export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gateway.cli.commands.options import (
    CallerGroups,
    CallerName,
    CallerRoles,
    ConfigFile,
    ServerUrl,
    Workspace,
    finish,
)
from lakegraph.model.caller import DEFAULT_WORKSPACE


def apply(
    files: Annotated[list[Path], Argument(help="CSV, Excel or YAML files.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Only print the difference.")] = False,
    partial: Annotated[
        bool, Option("--partial", help="Apply the good rows, even if others are bad.")
    ] = False,
    replace: Annotated[
        bool,
        Option("--replace", help="A list replaces what people entered, and does not only add."),
    ] = False,
    create_missing: Annotated[
        bool, Option("--create-missing", help="Define unknown terms, domains and properties.")
    ] = False,
    within: Annotated[
        str | None, Option(metavar="NAME", help="The catalog, schema or table that names are in.")
    ] = None,
    url: ServerUrl = None,
    config: ConfigFile = None,
    workspace: Workspace = DEFAULT_WORKSPACE,
    user: CallerName = None,
    role: CallerRoles = None,
    group: CallerGroups = None,
) -> None:
    """Edit metadata from files: our own, OpenMetadata's, DataHub's, or data contracts.

    Exits with 1 if a row is bad. Nothing is then applied, unless --partial is given.
    """
    from gateway.cli.asking import Asker
    from gateway.cli.metadata_files import apply_files, print_report
    from lakegraph.model.bulk_edits import ApplyOptions

    options = ApplyOptions(dry_run, partial, replace, create_missing)
    report = apply_files(Asker(url, config, workspace, user, role, group), files, within, options)
    print_report(report, is_dry_run=dry_run)
    finish(not report.problems)


def export(
    file: Annotated[Path, Argument(help="A .csv, .xlsx, .yaml or, for one table, .odcs.yaml.")],
    within: Annotated[
        str | None, Option(metavar="NAME", help="Only this catalog, schema or dataset.")
    ] = None,
    has_all: Annotated[
        bool, Option("--all", help="Every entity, with what engines and sources say of it.")
    ] = False,
    partial: Annotated[
        bool, Option("--partial", help="Leave out what an engine fails to list, and go on.")
    ] = False,
    url: ServerUrl = None,
    config: ConfigFile = None,
    workspace: Workspace = DEFAULT_WORKSPACE,
    user: CallerName = None,
    role: CallerRoles = None,
    group: CallerGroups = None,
) -> None:
    """Write the metadata that people entered to a file, which `apply` reads back."""
    from gateway.cli.asking import Asker
    from gateway.cli.metadata_files import export_file

    export_file(Asker(url, config, workspace, user, role, group), file, within, has_all, partial)
