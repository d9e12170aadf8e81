"""Evaluates SSIS expressions and variables as far as is possible without running the package."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import TypeAlias
from xml.etree.ElementTree import Element

from lakegraph.sources.ssis.project import expressions_of, is_set, members, value_of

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

MAX_CHAIN = 15
_STRING_TYPE = "8"
# Strings and integers. A date is saved in another form than it is cast to.
_PLAIN_TYPES = (_STRING_TYPE, "2", "3", "20")
_ASSIGNMENT = re.compile(r"@\[?([^\]=]*)")
_CONFIGURED = re.compile(r"Variables\[([^\[\]]*)\]")
# The properties, of any element, that list variables which a run sets.
_SETTERS = ("ReadWriteVariables", "VariableName", "StandardOutputVariable")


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


class VariableScope:
    """The variables and parameters that a task can see. One that a run can change is `UNKNOWN`."""

    def __init__(self, element: Element, parent: "VariableScope | None" = None) -> None:
        self._parent = parent
        self._parameters: dict[str, str] = parent._parameters if parent else {}
        # The variables that a run sets, anywhere in the package.
        self._assigned: set[str] = parent._assigned if parent else set()
        self._variables: dict[str, Element] = {}
        self._values: dict[Element, str] = {}
        for each in members(element, "Variable"):
            name = value_of(each, "ObjectName")
            self._variables[name] = self._variables[f"{value_of(each, 'Namespace')}::{name}"] = each

    @classmethod
    def of_package(cls, package: Element, project_parameters: Mapping[str, str]) -> "VariableScope":
        scope = cls(package)
        scope._parameters.update(project_parameters)
        for each in members(package, "PackageParameter"):
            if not is_set(each, "Required") and not is_set(each, "Sensitive"):
                name = f"$Package::{value_of(each, 'ObjectName')}"
                scope._parameters[name] = _saved(each.find("Property[@Name='ParameterValue']"))
        scope._assigned.update(name.rpartition("::")[2].strip() for name in _assigned(package))
        return scope

    def property(self, element: Element, name: str, saved: str) -> str:
        expression = expressions_of(element).get(name.casefold())
        return evaluate(expression, self.variable) if expression else saved

    def variable(self, name: str, depth: int = 0) -> str:
        scope: VariableScope | None = self
        while scope and name not in scope._variables:
            scope = scope._parent
        if not scope:
            return self._parameters.get(name, UNKNOWN)
        variable = scope._variables[name]
        if variable not in scope._values:
            scope._values[variable] = UNKNOWN
            scope._values[variable] = scope._value(variable, depth)
        return scope._values[variable]

    def _value(self, variable: Element, depth: int) -> str:
        name, saved = value_of(variable, "ObjectName"), variable.find("VariableValue")
        expression = value_of(variable, "Expression").strip()
        is_itself = expression == f"@[{value_of(variable, 'Namespace')}::{name}]"
        if not is_set(variable, "EvaluateAsExpression") or is_itself:
            return UNKNOWN if name in self._assigned else _saved(saved)
        if depth > MAX_CHAIN or saved is None or saved.get("DataType") != _STRING_TYPE:
            return UNKNOWN
        return evaluate(expression, lambda other: self.variable(other, depth + 1))


def _saved(value: Element | None) -> str:
    if value is None or value.get("DataType") not in _PLAIN_TYPES:
        return UNKNOWN
    return value.text or ""


def _assigned(package: Element) -> Iterator[str]:
    for element in package.iter():
        if element.tag == "property" and element.get("name") in _SETTERS:
            yield from ",".join(element.itertext()).split(",")
        for name, value in _properties(element):
            if name in _SETTERS:
                yield from value.split(",")
            elif name == "DtsVariableName":
                direction = element.get("ParameterDirection", "Input")
                if element.tag == "ResultBinding" or direction != "Input":
                    yield value
            elif name == "ConfigurationVariable":
                yield from _CONFIGURED.findall(value) or [value]
            elif name in ("InitExpression", "AssignExpression") or element.tag == "ExpressionTask":
                yield from _ASSIGNMENT.findall(value)[:1]


def _properties(element: Element) -> list[tuple[str, str]]:
    if element.tag == "Property":
        return [(element.get("Name", ""), element.text or "")]
    return list(element.attrib.items())
