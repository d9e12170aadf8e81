"""`lakegraph check`, which runs `checkChange` on a server or the store, and prints the result."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from gateway.cli.console import out
from gateway.cli.remote import Server
from lakegraph.model.caller import Caller
from lakegraph.model.errors import BadInput
from lakegraph.model.impact import PlannedChange

if TYPE_CHECKING:
    from gateway.config import Config

DEADLINE_SECONDS = 120
QUERY = """
query Check($ref: Ref!, $column: String, $change: PlannedChange!) {
  checkChange(ref: $ref, column: $column, change: $change) {
    safe truncated doubts
    breaks { ...Reached } mayBreak { ...Reached }
    untraced { source place cause }
    sources { name isWatching }
    owners { kind name }
    warnings { source message }
  }
}
fragment Reached on Breakage {
  node { kind hops entity { name qualifiedName platform } } columns owners { kind name }
}"""


class Plan(NamedTuple):
    change: PlannedChange
    dataset: str
    column: str | None

    @property
    def variables(self) -> dict[str, object]:
        ref = {"urn" if self.dataset.startswith("urn:li:") else "name": self.dataset}
        return {"ref": ref, "column": self.column, "change": self.change.value}


async def ask_store(config: "Config", caller: Caller, plan: Plan) -> Mapping[str, Any]:
    from gateway.execution import SCHEMA, RequestContext
    from gateway.wiring import open_installation

    async with open_installation(config) as installation:
        context = RequestContext(installation, caller)
        result = await SCHEMA.execute(QUERY, plan.variables, context)
    for error in result.errors or ():
        raise error.original_error or error
    return _found(result.data, plan)


def ask_server(url: str, plan: Plan) -> Mapping[str, Any]:
    body = {"query": QUERY, "variables": plan.variables}
    return _found(Server(url).post("/graphql", DEADLINE_SECONDS, json=body).get("data"), plan)


def report(check: Mapping[str, Any], *, allows_maybe: bool) -> bool:
    """Print the result. Returns whether the change may go ahead."""
    breaks = list(map(_line, check["breaks"]))
    may_break = [*map(_line, check["mayBreak"]), *map(_untraced_line, check["untraced"])]
    for title, lines, style in (("Breaks", breaks, "red"), ("May break", may_break, "yellow")):
        if lines:
            out.print(f"{title} ({len(lines):,}):", style=style)
        for line in lines:
            out.print(f"  {_printable(line)}")
    if check["owners"]:
        out.print(f"Owners to tell: {_owners(check['owners'])}")
    if check["truncated"]:
        out.print("The walk was cut short: more is affected than is listed.", style="red")
    for warning in check["warnings"]:
        out.print(f"May be incomplete ({warning['source']}). {warning['message']}", style="yellow")
    for doubt in check["doubts"]:
        out.print(_printable(doubt), style="yellow")
    sources = (each["name"] + " (watching)" * each["isWatching"] for each in check["sources"])
    out.print(f"Sources consulted: {', '.join(sources)}")
    if check["safe"]:
        out.print("Nothing is known to depend on it.", style="green")
    return bool(check["safe"]) or (allows_maybe and not (check["breaks"] or check["truncated"]))


def _found(data: Mapping[str, Any] | None, plan: Plan) -> Mapping[str, Any]:
    check: Mapping[str, Any] | None = (data or {}).get("checkChange")
    if check is None:
        raise BadInput(f"No dataset that you can see is called {plan.dataset!r}.")
    return check


def _line(reached: Mapping[str, Any]) -> str:
    node = reached["node"]
    kind = node["kind"].lower().removeprefix("data_").replace("_", " ")
    parts = [f"{kind} {_named(node['entity'])}" if node["entity"] else f"restricted {kind}"]
    parts.append("direct" if node["hops"] == 1 else f"{node['hops']} steps away")
    if reached["columns"]:
        parts.append(f"columns: {', '.join(reached['columns'])}")
    if reached["owners"]:
        parts.append(f"owners: {_owners(reached['owners'])}")
    return "; ".join(parts)


def _untraced_line(use: Mapping[str, Any]) -> str:
    return f"statement at {use['place'] or 'a restricted place'} ({use['source']}); {use['cause']}"


def _printable(text: str) -> str:
    """Escape a name, so that it cannot move the cursor or forge a line of the report."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _named(entity: Mapping[str, str]) -> str:
    """Name an entity. A chart or dashboard gets its title too, since its name is often an id."""
    name, qualified, platform = entity["name"], entity["qualifiedName"], entity["platform"]
    if qualified.rstrip('"').lower().endswith(name.lower()):
        return f"{qualified} ({platform})"
    return f'"{name}" ({platform}, {qualified})'


def _owners(owners: list[Mapping[str, str]]) -> str:
    return ", ".join(f"{'@' * (owner['kind'] == 'GROUP')}{owner['name']}" for owner in owners)
