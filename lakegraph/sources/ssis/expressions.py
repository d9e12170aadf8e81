"""Evaluates SSIS expressions as far as is possible without running the package."""

import re
from collections.abc import Callable
from typing import TypeAlias

# A placeholder for text that is only known at run time. XML cannot hold this character.
UNKNOWN = "\x01"
MAX_CHARACTERS = 100_000
MAX_NESTING = 10

_STRING = r'"(?:[^"\\]|\\.)*+"?'
# The names in a lineage id's brackets may hold braces.
_COLUMN = r"#\{(?:\[[^\]]*+\]?|[^}])*+\}?"
_TOKEN = re.compile(rf"{_STRING}|@\[[^\]]*+\]?|{_COLUMN}|[@#]?\w+|\S", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_BLANKS = {"n": "\n", "r": "\r", "t": "\t"}
_TEXT_TYPES = ("DT_STR", "DT_WSTR")

_Group: TypeAlias = list["str | _Group"]


def evaluate(expression: str, variable: Callable[[str], str]) -> str:
    """Evaluate a concatenation of strings and variables. Any other term becomes `UNKNOWN`."""
    groups: list[_Group] = [[]]
    for token in _TOKEN.findall(expression):
        if token == "(":
            groups.append([])
        elif token == ")" and len(groups) > 1:
            closed = groups.pop()
            groups[-1].append(closed)
        else:
            groups[-1].append(token)
    return _joined(groups[0], variable, 0) if len(groups) == 1 else UNKNOWN


def columns_in(expression: str) -> list[tuple[str, bool]]:
    """Return each lineage id used, with whether it is only in the condition of a `? :`."""
    found: list[tuple[str, bool]] = []
    operand_starts = [0]
    for token in _TOKEN.findall(expression):
        if token.startswith("#"):
            found.append((reference(token), False))
        elif token == "(":
            operand_starts.append(len(found))
        elif token == ")" and len(operand_starts) > 1:
            operand_starts.pop()
        elif token in ("?", ":", ","):
            if token == "?":
                start = operand_starts[-1]
                found[start:] = [(column, True) for column, _ in found[start:]]
            operand_starts[-1] = len(found)
    return found


def reference(text: str) -> str:
    """Return the id in `#{id}`, `#7` or `7`."""
    text = text.strip()
    return text[2:-1] if text.startswith("#{") else text.removeprefix("#")


def _joined(group: _Group, variable: Callable[[str], str], depth: int) -> str:
    # A conditional binds more loosely than `+`, so none of its terms is certain.
    if depth > MAX_NESTING or "?" in group:
        return UNKNOWN
    terms: list[_Group] = [[]]
    for item in group:
        if item == "+":
            terms.append([])
        else:
            terms[-1].append(item)
    pieces, size = [], 0
    for term in terms:
        pieces.append(piece := _term(term, variable, depth))
        if (size := size + len(piece)) > MAX_CHARACTERS:
            return UNKNOWN
    return "".join(pieces)


def _term(term: _Group, variable: Callable[[str], str], depth: int) -> str:
    match term:
        case [str(token)] if token.startswith('"'):
            return _ESCAPE.sub(_unescaped, token[1:-1])
        case [str(token)] if token.startswith("@"):
            return variable(token[1:].strip("[]"))
        case [list(group)]:
            return _joined(group, variable, depth + 1)
        # What is cast in parentheses may be a sum of numbers, so only one token is taken.
        case [[str(cast), *_], str(token) | [str(token)]] if cast.upper() in _TEXT_TYPES:
            return _term([token], variable, depth)
    return UNKNOWN


def _unescaped(escape: re.Match[str]) -> str:
    return _BLANKS.get(escape[1], escape[1] if escape[1] in '"\\' else UNKNOWN)
