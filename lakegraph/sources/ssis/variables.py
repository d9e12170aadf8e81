"""Works out the values that SSIS variables and parameters have in every run."""

import re
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element

from lakegraph.sources.ssis.elements import expressions_of, is_set, members, value_of
from lakegraph.sources.ssis.expressions import UNKNOWN, evaluate

MAX_CHAIN = 15
_STRING_TYPE = "8"
# Strings and integers. A date is saved in another form than it is cast to.
_PLAIN_TYPES = (_STRING_TYPE, "2", "3", "20")
_ASSIGNMENT = re.compile(r"@\[?([^\]=]*)")
_CONFIGURED = re.compile(r"Variables\[([^\[\]]*)\]")
# The properties, of any element, that list variables which a run sets.
_SETTERS = ("ReadWriteVariables", "VariableName", "StandardOutputVariable")


class VariableScope:
    """The variables and parameters that a container or task can see.

    A value that a run can change is `UNKNOWN`.
    """

    def __init__(
        self,
        element: Element,
        parent: "VariableScope | None",
        parameters: Mapping[str, str],
        assigned: frozenset[str],
    ) -> None:
        self._parent, self._parameters, self._assigned = parent, parameters, assigned
        self._variables: dict[str, Element] = {}
        self._values: dict[Element, str] = {}
        for each in members(element, "Variable"):
            name = value_of(each, "ObjectName")
            self._variables[name] = self._variables[f"{value_of(each, 'Namespace')}::{name}"] = each

    @classmethod
    def of_package(cls, package: Element, project_parameters: Mapping[str, str]) -> "VariableScope":
        parameters = dict(project_parameters)
        for each in members(package, "PackageParameter"):
            if not is_set(each, "Required") and not is_set(each, "Sensitive"):
                name = f"$Package::{value_of(each, 'ObjectName')}"
                parameters[name] = _saved(each.find("Property[@Name='ParameterValue']"))
        assigned = frozenset(name.rpartition("::")[2].strip() for name in _assigned(package))
        return cls(package, None, parameters, assigned)

    def inside(self, element: Element) -> "VariableScope":
        return VariableScope(element, self, self._parameters, self._assigned)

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
