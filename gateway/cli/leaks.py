"""`lakegraph leaks`, which runs `accessLeaks` for some users, and prints what it finds."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from gateway.cli.asking import Ask
from gateway.cli.console import out, owner_names, printable
from lakegraph.model.errors import BadInput
from lakegraph.model.paths import split_name

DEADLINE_SECONDS = 600
PAGE_SIZE = 1_000
QUERY = """
query Leaks($user: String!, $roles: [String!], $groups: [String!], $within: Ref, $all: Boolean,
            $first: Int, $after: String) {
  accessLeaks(user: $user, roles: $roles, groups: $groups, within: $within, includeAccepted: $all,
              first: $first, after: $after) {
    user { name status roles groups }
    isComplete restrictedColumnCount acceptedCount
    gaps { code message names nameCount }
    warnings { source message }
    pageInfo { hasNextPage endCursor }
    nodes {
      originName restriction copyName isSecondCatalog flow tags doubt hasRead lastReadAt
      path { column { qualifiedName } job { name } sources flow }
      job { name } owners { kind name }
      acceptance { reason actor at }
    }
  }
}"""
_RESTRICTIONS = {"COLUMN_DENIED": "denied", "MASKED": "masked", "TABLE_DENIED": "in a denied table"}
# What is a matter of lineage, and not of an engine that could not be asked.
_ALLOWED_GAPS = ("NO_COLUMN_LINEAGE", "UNSEEN_STEP")

Report: TypeAlias = Mapping[str, Any]


class Question(NamedTuple):
    users: Sequence[str]
    # Each is None to take it from each user's latest token.
    roles: Sequence[str] | None
    groups: Sequence[str] | None
    within: str | None
    includes_accepted: bool

    async def reports(self, ask: Ask) -> list[Report]:
        return [await self._report(ask, user) for user in dict.fromkeys(self.users)]

    async def _report(self, ask: Ask, user: str) -> Report:
        within = self.within and {"path": split_name(self.within)}
        variables: dict[str, object]
        variables = {"user": user, "roles": self.roles, "groups": self.groups, "within": within}
        variables |= {"all": self.includes_accepted, "first": PAGE_SIZE, "after": None}
        leaks: list[Any] = []
        while True:
            if (page := (await ask(QUERY, variables)).get("accessLeaks")) is None:
                raise BadInput(f"Nothing that you can see is called {self.within!r}.")
            leaks += page.pop("nodes")
            position = page.pop("pageInfo")
            if not position["hasNextPage"]:
                return {**page, "leaks": leaks}
            variables["after"] = position["endCursor"]


def exit_status(reports: Sequence[Report], *, allows_maybe: bool) -> int:
    """Return 1 for a leak that nobody has accepted, or else 2 if there may be one, or else 0."""
    leaks = [leak for report in reports for leak in report["leaks"] if not leak["acceptance"]]
    if any(not leak["doubt"] for leak in leaks):
        return 1
    if allows_maybe:
        return 2 * any(gap["code"] not in _ALLOWED_GAPS for each in reports for gap in each["gaps"])
    return 2 * bool(leaks or not all(report["isComplete"] for report in reports))


def print_json(reports: Sequence[Report]) -> None:
    print(json.dumps(reports, indent=2))


def print_text(reports: Sequence[Report]) -> None:
    for report in reports:
        summary, style = _summary(report)
        out.print(printable(summary), style=style)
        lines = [f"  {line}" for leak in report["leaks"] for line in _leak_lines(leak)]
        if lines:
            out.print("\n".join(map(printable, lines)))
        for line in _caveats(report):
            out.print(f"  {printable(line)}", style="yellow")


def _summary(report: Report) -> tuple[str, str]:
    user, restricted = report["user"], report["restrictedColumnCount"]
    held = [f"{kind}: {', '.join(user[kind])}" for kind in ("roles", "groups") if user[kind]]
    who = user["name"] + (f" ({'; '.join(held)})" if held else "")
    followed = f"Followed {_counted(restricted, 'denied or masked column')}, among those you see."
    accepted = f", and {report['acceptedCount']:,} accepted" if report["acceptedCount"] else ""
    if count := sum(not leak["acceptance"] for leak in report["leaks"]):
        return f"{who}: {_counted(count, 'leak')}{accepted}. {followed}", "red"
    if not report["isComplete"]:
        return f"{who}: cannot tell{accepted}. {followed}", "yellow"
    return f"{who}: no open leaks{accepted}. {followed}", "green"


def _leak_lines(leak: Mapping[str, Any]) -> list[str]:
    how = [_RESTRICTIONS[leak["restriction"]], *leak["tags"]]
    verb = (
        "is, in another catalog," if leak["isSecondCatalog"] else f"is {leak['flow'].lower()} from"
    )
    details = []
    if leak["path"][1:]:
        between = (step["column"]["qualifiedName"] for step in leak["path"][:-1])
        details.append(f"Through {' > '.join(between)}")
    if leak["path"]:
        job = f"Made by {leak['job']['name']}, reported" if leak["job"] else "Reported"
        details.append(f"{job} by {', '.join(leak['path'][-1]['sources'])}")
    if leak["owners"]:
        details.append(f"Owners: {owner_names(leak['owners'])}")
    if leak["hasRead"]:
        details.append(f"Last read by this user at {leak['lastReadAt'][:19]} UTC")
    else:
        details.append("Reads are not known" if leak["hasRead"] is None else "No read recorded")
    lines = [". ".join(details) + "."]
    if leak["doubt"]:
        lines.append(f"Not confirmed. {leak['doubt']}")
    if accepted := leak["acceptance"]:
        lines.append(
            f"Accepted by {accepted['actor']} on {accepted['at'][:10]}: {accepted['reason']}"
        )
    title = f"{leak['copyName']} {verb} {leak['originName']} ({', '.join(how)})"
    return [title, *(f"  {line}" for line in lines)]


def _caveats(report: Report) -> list[str]:
    lines = []
    for gap in report["gaps"]:
        more = gap["nameCount"] - len(gap["names"])
        names = ", ".join(gap["names"]) + (f" and {more:,} more" if more else "")
        lines.append(f"Not checked{f' ({names})' if names else ''}. {gap['message']}")
    lines += [f"May be incomplete ({w['source']}). {w['message']}" for w in report["warnings"]]
    if report["user"]["status"] == "UNKNOWN" and not report["leaks"]:
        lines.append("No token has named this user. Check the spelling.")
    return lines


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
