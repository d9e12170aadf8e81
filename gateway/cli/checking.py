"""`lakegraph check`, which runs `checkChange` on a server or the store, and prints the result."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gateway.cli.asking import Ask
from gateway.cli.console import out, owner_names, printable
from lakegraph.client.lineage import contract_names
from lakegraph.model.errors import BadInput
from lakegraph.model.impact import PlannedChange

DEADLINE_SECONDS = 120
QUERY = """
query Check($ref: Ref!, $column: String, $change: PlannedChange!) {
  checkChange(ref: $ref, column: $column, change: $change) {
    safe truncated doubts
    brokenContracts { contractId name version }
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

    async def check(self, ask: Ask) -> Mapping[str, Any]:
        found: Mapping[str, Any] | None = (await ask(QUERY, self.variables)).get("checkChange")
        if found is None:
            raise BadInput(f"No dataset that you can see is called {self.dataset!r}.")
        return found


def report(check: Mapping[str, Any], *, allows_maybe: bool) -> bool:
    """Print the result. Returns whether the change may go ahead."""
    breaks = [*contract_lines(check), *map(reached_line, check["breaks"])]
    may_break = [*map(reached_line, check["mayBreak"]), *map(untraced_line, check["untraced"])]
    for title, lines, style in (("Breaks", breaks, "red"), ("May break", may_break, "yellow")):
        if lines:
            out.print(f"{title} ({len(lines):,}):", style=style)
        for line in lines:
            out.print(f"  {printable(line)}")
    if check["owners"]:
        out.print(f"Owners to tell: {owner_names(check['owners'])}")
    if check["truncated"]:
        out.print("The walk was cut short: more is affected than is listed.", style="red")
    for warning in check["warnings"]:
        out.print(f"May be incomplete ({warning['source']}). {warning['message']}", style="yellow")
    for doubt in check["doubts"]:
        out.print(printable(doubt), style="yellow")
    sources = (each["name"] + " (watching)" * each["isWatching"] for each in check["sources"])
    out.print(f"Sources consulted: {', '.join(sources)}")
    if check["safe"]:
        out.print("Nothing is known to depend on it.", style="green")
    return bool(check["safe"]) or (allows_maybe and not (breaks or check["truncated"]))


def contract_lines(check: Mapping[str, Any]) -> list[str]:
    return [f"data contract {name}" for name in contract_names(check)] if check else []


def reached_line(reached: Mapping[str, Any]) -> str:
    node = reached["node"]
    parts = [node_name(node)]
    parts.append("direct" if node["hops"] == 1 else f"{node['hops']} steps away")
    if reached["columns"]:
        parts.append(f"columns: {', '.join(reached['columns'])}")
    if reached["owners"]:
        parts.append(f"owners: {owner_names(reached['owners'])}")
    return "; ".join(parts)


def node_name(node: Mapping[str, Any]) -> str:
    kind = node["kind"].lower().removeprefix("data_").replace("_", " ")
    return f"{kind} {entity_name(node['entity'])}" if node["entity"] else f"restricted {kind}"


def untraced_line(use: Mapping[str, Any]) -> str:
    return f"statement at {use['place'] or 'a restricted place'} ({use['source']}); {use['cause']}"


def entity_name(entity: Mapping[str, str]) -> str:
    """Name an entity. A chart or dashboard gets its title too, since its name is often an id."""
    name, qualified, platform = entity["name"], entity["qualifiedName"], entity["platform"]
    if qualified.rstrip('"').lower().endswith(name.lower()):
        return f"{qualified} ({platform})"
    return f'"{name}" ({platform}, {qualified})'
