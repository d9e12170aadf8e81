"""Finds what an expression of Informatica's transformation language refers to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<ignored>\s+|(?:--|//)[^\r\n]*|/\*.*?(?:\*/|\Z)|'[^']*'|"[^"]*"|\d[\w.]*)
    |:\s*(?P<qualifier>[A-Za-z]+)\s*\.\s*(?P<qualified>[\w$#@.]+)(?P<arguments>\s*\()?
    |(?P<parameter>\$[\w$]+)
    |(?P<name>[^\W\d][\w$#@]*)(?P<call>\s*\()?
    |(?P<mark>.)""",
    re.VERBOSE | re.DOTALL,
)
_OPERATORS = frozenset({"and", "or", "not"})
CONSTANTS = frozenset(
    {"true", "false", "null", "sysdate", "systimestamp", "sessstarttime", "workflowstarttime"}
    | {"dd_insert", "dd_update", "dd_delete", "dd_reject", "proc_result", "spoutput"}
    | {"tc_continue_transaction", "tc_commit_before", "tc_commit_after"}
    | {"tc_rollback_before", "tc_rollback_after"}
)
# The second argument of these functions filters rows.
_AGGREGATES = frozenset(
    {"avg", "count", "first", "last", "max", "median", "min", "stddev", "sum", "variance"}
)
_LOOKUP = ":lkp"
_MAX_DEPTH = 200


class Kind(Enum):
    """The kind of thing that an expression refers to."""

    PORT = auto()
    LOOKUP = auto()
    PARAMETER = auto()
    # A procedure or a macro, or text that is no expression.
    UNKNOWN = auto()
    # ERROR or ABORT, which reject the row.
    REJECTION = auto()


class Reference(NamedTuple):
    """One thing that an expression refers to."""

    kind: Kind
    name: str = ""
    # True if it only decides which value is taken, as a condition does.
    is_indirect: bool = False


@dataclass
class _Call:
    function: str
    arguments: list[set[Reference]] = field(default_factory=lambda: [set()])

    def references(self) -> Iterator[Reference]:
        for position, argument in enumerate(self.arguments):
            chooses = self._chooses(position)
            yield from (each._replace(is_indirect=True) if chooses else each for each in argument)

    def _chooses(self, position: int) -> bool:
        if self.function == "decode":
            return position == 0 or (position % 2 == 1 and position < len(self.arguments) - 1)
        if self.function in _AGGREGATES:
            return position == 1
        return self.function == _LOOKUP or (self.function == "iif" and position == 0)


def references(expression: str) -> set[Reference]:
    calls = [_Call("")]
    for token in _TOKEN.finditer(expression):
        if token["mark"] in ("'", '"') or len(calls) > _MAX_DEPTH:
            return {Reference(Kind.UNKNOWN)}
        if reference := _reference(token):
            calls[-1].arguments[-1].add(reference)
        if token["arguments"]:
            calls.append(_Call(f":{token['qualifier'].lower()}"))
        elif token["call"] or token["mark"] == "(":
            calls.append(_Call((token["name"] or "").lower()))
        elif token["mark"] == ",":
            calls[-1].arguments.append(set())
        elif token["mark"] == ")":
            closed = calls.pop()
            if not calls:
                return {Reference(Kind.UNKNOWN)}
            calls[-1].arguments[-1].update(closed.references())
    return set(calls[0].references()) if len(calls) == 1 else {Reference(Kind.UNKNOWN)}


def _reference(token: re.Match[str]) -> Reference | None:
    if qualifier := (token["qualifier"] or "").lower():
        if qualifier == "lkp":
            return Reference(Kind.LOOKUP, token["qualified"].casefold())
        # A user's function sees only its arguments, and a sequence reads nothing.
        return None if qualifier in ("udf", "seq") else Reference(Kind.UNKNOWN)
    if token["parameter"]:
        return Reference(Kind.PARAMETER, token["parameter"])
    name = (token["name"] or "").casefold()
    if token["call"]:
        return Reference(Kind.REJECTION) if name in ("error", "abort") else None
    return Reference(Kind.PORT, name) if name and name not in _OPERATORS else None
