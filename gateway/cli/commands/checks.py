"""The commands that can gate a build: `check` and `leaks`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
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
from lakegraph.model.caller import DEFAULT_WORKSPACE, Role
from lakegraph.model.errors import BadInput
from lakegraph.model.impact import PlannedChange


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
        finish(report(answer, allows_maybe=allow_maybe))
    if column is None:
        raise BadInput("`check diff` takes two paths: the old version, and the new one.")
    from gateway.cli import diff_check, diff_reports

    diff = diff_check.read_diff(Path(dataset), Path(column), settings or [])
    checked = asker.run(partial(diff_check.check_diff, diff), DEADLINE_SECONDS)
    status = checked.exit_status(allows_maybe=allow_maybe)
    diff_reports.PRINTERS[report_format](checked, status)
    raise typer.Exit(status)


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
