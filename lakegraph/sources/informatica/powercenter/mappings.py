"""Expands a PowerCenter mapping into instances, and traces each kind of transformation.

An input/output port counts as one port.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from xml.etree.ElementTree import Element

from lakegraph.sources.informatica.powercenter.repository import (
    Definition,
    Repository,
    Session,
    attributes,
    word,
)
from lakegraph.sources.informatica.syntax import key_of
from lakegraph.sources.informatica.tracing import ExpressionScope, StepPath, Trace
from lakegraph.sources.pipelines import Port

SOURCE, TARGET, LOOKUP = "source definition", "target definition", "lookup procedure"
QUALIFIER, MAPPLET = "source qualifier", "mapplet"
_TAGS = {SOURCE: "SOURCE", TARGET: "TARGET", MAPPLET: "MAPPLET"}

_CONDITIONS = {
    "filter": "filter condition",
    "joiner": "join condition",
    "update strategy": "update strategy expression",
    "transaction control": "transaction control condition",
}
_PASSIVE = ("sequence", "input transformation", "output transformation")


@dataclass
class Instance:
    """One use of a source, target, transformation or mapplet in a mapping."""

    step: StepPath
    kind: str
    element: Element
    definition: Definition | None
    # The definition's attributes, overridden by the instance's own and then by the session's.
    attributes: dict[str, str]
    # The instances of the same mapping or mapplet, by name.
    siblings: dict[str, "Instance"]
    # The connected output and input ports, by the names that connectors give them.
    sent: dict[str, str] = field(default_factory=dict)
    received: dict[str, str] = field(default_factory=dict)
    # For a source qualifier: each port's source instance and column.
    columns: dict[str, tuple["Instance", str]] = field(default_factory=dict)
    inner: dict[str, "Instance"] = field(default_factory=dict)

    def children(self, tag: str) -> list[Element]:
        return self.definition.element.findall(tag) if self.definition else []

    @cached_property
    def fields(self) -> dict[str, Element]:
        path = "TRANSFORMATION/TRANSFORMFIELD[@MAPPLETGROUP]" if self.kind == MAPPLET else ""
        return {word(each, "NAME"): each for each in self.children(path or "TRANSFORMFIELD")}

    def port(self, name: str) -> Port:
        name = name.casefold()
        if (declared := self.fields.get(name)) is None:
            return Port(self.step, name)
        if self.kind == "router" and "output" in word(declared, "PORTTYPE"):
            return Port((*self.step, word(declared, "GROUP")), name)
        inner = self.inner.get(word(declared, "MAPPLETGROUP"))
        return Port(inner.step, word(declared, "REF_FIELD")) if inner else Port(self.step, name)

    def attribute(self, name: str) -> str:
        return self.attributes.get(name, "").strip()


@dataclass
class MappingExpander:
    """Expands a mapping and its mapplets into instances, and links their ports in the trace."""

    repository: Repository
    session: Session
    trace: Trace

    def instances(self, mapping: Definition) -> list[Instance]:
        return list(_flattened(self._unfold(mapping, ())))

    def _unfold(self, mapping: Definition, within: StepPath) -> dict[str, Instance]:
        elements = mapping.element.findall("INSTANCE")
        self.trace.enter(within, len(elements))
        self._declare(mapping.element)
        local = {word(each, "NAME"): each for each in mapping.element.iterfind("TRANSFORMATION")}
        instances: dict[str, Instance] = {}
        for element in elements:
            step, kind = (*within, element.get("NAME", "")), word(element, "TRANSFORMATION_TYPE")
            definition = self._definition(mapping, local, element, kind)
            declared = attributes(definition.element) if definition and kind != MAPPLET else {}
            declared |= attributes(element) | dict(self.session.attributes(step))
            instance = Instance(step, kind, element, definition, declared, instances)
            instances[word(element, "NAME")] = instance
            if definition and kind == MAPPLET:
                instance.inner = self._unfold(definition, step)
        for connector in mapping.element.iterfind("CONNECTOR"):
            self._connect(connector, instances)
        return instances

    def _definition(
        self, mapping: Definition, local: dict[str, Element], instance: Element, kind: str
    ) -> Definition | None:
        name = word(instance, "TRANSFORMATION_NAME")
        if kind not in _TAGS and word(instance, "REUSABLE") != "yes" and name in local:
            return Definition(local[name], mapping.folder)
        tag = _TAGS.get(kind, "TRANSFORMATION")
        return self.repository.find(mapping.folder, tag, name, instance.get("DBDNAME", ""))

    def _declare(self, mapping: Element) -> None:
        parameters = self.trace.parameters
        for variable in mapping.iterfind("MAPPINGVARIABLE"):
            name, data_type = key_of(variable.get("NAME", "")), word(variable, "DATATYPE")
            if word(variable, "ISEXPRESSIONVARIABLE") == "yes":
                parameters.expressions.add(name)
            elif data_type and not data_type.endswith(("string", "text")):
                parameters.scalars.add(name)

    def _connect(self, connector: Element, instances: dict[str, Instance]) -> None:
        origin = instances.get(word(connector, "FROMINSTANCE"))
        target = instances.get(word(connector, "TOINSTANCE"))
        sent, received = connector.get("FROMFIELD", ""), connector.get("TOFIELD", "")
        if not origin or not target:
            self.trace.warn((), "A connector names an instance that the mapping lacks.")
            self.trace.is_opaque = True
            return
        if origin.kind == SOURCE and target.kind == QUALIFIER:
            target.columns[received.casefold()] = (origin, sent)
            return
        origin.sent[sent.casefold()], target.received[received.casefold()] = sent, received
        self.trace.pipeline.link(origin.port(sent), target.port(received))
        for instance, name in ((origin, sent), (target, received)):
            if instance.fields and name.casefold() not in instance.fields:
                self.trace.warn(instance.step, "lacks a port that a connector names")
                self.trace.is_opaque = True


def _flattened(instances: dict[str, Instance]) -> Iterator[Instance]:
    for each in instances.values():
        yield each
        yield from _flattened(each.inner)


def scope_of(instance: Instance, trace: Trace) -> ExpressionScope:
    ports = {name: instance.port(name) for name in instance.fields}
    lookups = {name: each.step for name, each in instance.siblings.items() if each.kind == LOOKUP}
    return ExpressionScope(trace, instance.step, ports, lookups)


def transform(instance: Instance, trace: Trace) -> None:
    if not instance.definition:
        trace.mark_unknown(instance.step, "is defined in none of the files")
        return
    kind = word(instance.definition.element, "TEMPLATENAME") or instance.kind
    if kind in _CONDITIONS:
        scope_of(instance, trace).restrict(instance.attribute(_CONDITIONS[kind]))
    elif kind in _TRANSFORMATIONS:
        _TRANSFORMATIONS[kind](instance, trace)
    elif kind not in _PASSIVE:
        trace.mark_unknown(instance.step, "is a kind of transformation that is not understood")


def _check_mapplet(instance: Instance, trace: Trace) -> None:
    """Check that a mapplet's ports lead to the Input and Output transformations inside it."""
    groups = {word(port, "MAPPLETGROUP") for port in instance.fields.values()}
    if not groups or not groups <= instance.inner.keys():
        trace.warn(instance.step, "has ports that lead to nothing inside it")
        trace.is_opaque = True


def _compute(instance: Instance, trace: Trace) -> None:
    scope = scope_of(instance, trace)
    for name, port in instance.fields.items():
        if "input" not in word(port, "PORTTYPE") and name != "rankindex":
            scope.compute(instance.port(name), port.get("EXPRESSION", ""))
        if word(port, "EXPRESSIONTYPE") not in ("", "general"):
            scope.restrict_by(name)


def _sort(instance: Instance, trace: Trace) -> None:
    is_distinct = instance.attribute("distinct").casefold() == "yes"
    for name, port in instance.fields.items():
        if is_distinct or word(port, "ISSORTKEY") == "yes":
            trace.pipeline.restrict(instance.step, instance.port(name))


def _route(instance: Instance, trace: Trace) -> None:
    scope, groups = scope_of(instance, trace), instance.children("GROUP")
    for name, port in instance.fields.items():
        if "output" in word(port, "PORTTYPE") and (origin := scope.port(word(port, "REF_FIELD"))):
            trace.pipeline.link(origin, instance.port(name))
    for group in groups:
        # The default group takes the rows that meet no condition.
        for each in groups if "default" in word(group, "TYPE") else [group]:
            scope.restrict(each.get("EXPRESSION", ""), (*instance.step, word(group, "NAME")))


def _unite(instance: Instance, trace: Trace) -> None:
    outputs: list[Port] = []
    groups: dict[str, list[Port]] = defaultdict(list)
    for name, port in instance.fields.items():
        is_output = "output" in word(port, "PORTTYPE")
        (outputs if is_output else groups[word(port, "GROUP")]).append(instance.port(name))
    for inputs in groups.values():
        if len(inputs) != len(outputs):
            trace.mark_incomplete(instance.step, "has a group whose ports do not match its output")
            continue
        for origin, target in zip(inputs, outputs, strict=True):
            trace.pipeline.link(origin, target)


def _normalize(instance: Instance, trace: Trace) -> None:
    outputs = {
        word(port, "REF_SOURCE_FIELD"): instance.port(name)
        for name, port in instance.fields.items()
        if word(port, "PORTTYPE") in ("output", "input/output")
    }
    for name, port in instance.fields.items():
        if word(port, "PORTTYPE") != "input":
            continue
        if (column := word(port, "REF_SOURCE_FIELD")) and column in outputs:
            trace.pipeline.link(instance.port(name), outputs[column])
        elif name in instance.received:
            trace.mark_incomplete(instance.step, "has an input with no output of its own")


_TRANSFORMATIONS: dict[str, Callable[[Instance, Trace], None]] = {
    **dict.fromkeys(("expression", "aggregator", "rank"), _compute),
    MAPPLET: _check_mapplet,
    "sorter": _sort,
    "router": _route,
    "union transformation": _unite,
    "normalizer": _normalize,
}
