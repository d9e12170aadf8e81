"""The `check_change` tool."""

from typing import Any, Literal

from pydantic import Field

from gateway.mcp.replies import Part, Reply
from gateway.mcp.session import Json, Session
from gateway.mcp.tool import (
    NAMED,
    RESTRICTED,
    Arguments,
    Cursor,
    Name,
    Named,
    Tool,
    found,
    named,
    named_node,
    owners_of,
)
from lakegraph.client.lineage import WALK_CUT_SHORT, contract_names
from lakegraph.client.results import gaps_in
from lakegraph.client.values import ref_of

QUERY = f"""
query($change: ProposedChange!) {{ checkChanges(changes: [$change]) {{ checks {{
  dataset {{ {NAMED} }} column {{ {NAMED} }}
  safe typeChange truncated doubts warnings {{ source message }} owners {{ kind name }}
  breaks {{ ...Reached }} mayBreak {{ ...Reached }} affected {{ ...Reached }}
  untraced {{ source place cause }} brokenContracts {{ contractId name version }}
}} }} }}
fragment Reached on Breakage {{
  node {{ kind hops entity {{ {NAMED} }} }} columns owners {{ kind name }}
}}"""


class CheckChange(Arguments):
    name: Name
    change: Literal["drop", "rename", "retype", "logic"] = Field(
        description="`logic` is a change to how it is computed."
    )
    new_type: str | None = Field(None, description="For `retype`, such as decimal(18,2).")
    cursor: Cursor = None


class Reached(Named):
    hops: int
    columns: list[str] = []
    owners: list[str] = []


class Statement(Part):
    source: str
    place: str
    cause: str


class Verdict(Named, Reply):
    verdict: str = Field(description="SAFE, BREAKS, MAY_BREAK or UNKNOWN. Only SAFE clears it.")
    type_change: str | None = None
    counts: dict[str, int] = Field(description="The length of each list, on all pages.")
    owners_to_tell: list[str] = []
    broken_contracts: list[str] = []
    breaks: list[Reached] = []
    may_break: list[Reached] = []
    untraced: list[Statement] = Field([], description="SQL that names it and gave no lineage.")
    affected: list[Reached] = Field([], description="Reached by a widening, and not broken.")

    PAGED = ("breaks", "may_break", "untraced", "affected")


async def run(session: Session, given: CheckChange) -> Verdict:
    change = {"ref": ref_of(given.name), "change": given.change.upper(), "newType": given.new_type}
    (answer,) = (await session.ask(QUERY, {"change": change}))["checkChanges"]["checks"]
    check = found(answer, given.name)
    session.warn([*check["doubts"], *gaps_in(check, WALK_CUT_SHORT)])
    lists: dict[str, Any] = {
        "breaks": list(map(_reached, check["breaks"])),
        "may_break": list(map(_reached, check["mayBreak"])),
        "untraced": [
            Statement(**u | {"place": u["place"] or RESTRICTED}) for u in check["untraced"]
        ],
        "affected": list(map(_reached, check["affected"])),
    }
    return Verdict(
        **named(check["column"] or check["dataset"]),
        **lists,
        verdict=_verdict(check),
        type_change=check["typeChange"],
        counts={name: len(each) for name, each in lists.items()},
        owners_to_tell=owners_of(check["owners"]),
        broken_contracts=contract_names(check),
    )


def _verdict(check: Json) -> str:
    if check["safe"]:
        return "SAFE"
    if check["breaks"] or check["brokenContracts"]:
        return "BREAKS"
    return "MAY_BREAK" if check["mayBreak"] or check["untraced"] else "UNKNOWN"


def _reached(breakage: Json) -> Reached:
    node, owners = breakage["node"], owners_of(breakage["owners"])
    return Reached(
        **named_node(node), hops=node["hops"], columns=breakage["columns"], owners=owners
    )


TOOL = Tool(
    "check_change",
    "Check what a change would break",
    "Ask what dropping, renaming, retyping or recomputing a table or a column would break, and "
    "whom to tell. Nothing is changed. Only the verdict SAFE clears a change: with UNKNOWN, "
    "`warnings` says why empty lists prove nothing.",
    CheckChange,
    Verdict,
    run,
)
