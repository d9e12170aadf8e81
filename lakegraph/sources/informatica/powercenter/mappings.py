"""Reads a mapping's instances, with mapplets expanded, and the connectors between their ports."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from xml.etree.ElementTree import Element

from lakegraph.sources.informatica.parameters import key_of
from lakegraph.sources.informatica.powercenter.repository import (
    Definition,
    Repository,
    attributes,
    word,
)
from lakegraph.sources.informatica.powercenter.sessions import Session
from lakegraph.sources.informatica.tracing import StepPath, Trace
from lakegraph.sources.pipelines import Port

SOURCE, TARGET, LOOKUP = "source definition", "target definition", "lookup procedure"
QUALIFIER, MAPPLET = "source qualifier", "mapplet"
_TAGS = {SOURCE: "SOURCE", TARGET: "TARGET", MAPPLET: "MAPPLET"}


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
    beside: dict[str, "Instance"]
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
        declared = self.fields.get(name)
        if (
            declared is not None
            and self.kind == "router"
            and "output" in word(declared, "PORTTYPE")
        ):
            return Port((*self.step, word(declared, "GROUP")), name)
        if declared is not None and (end := self.inner.get(word(declared, "MAPPLETGROUP"))):
            return Port(end.step, word(declared, "REF_FIELD"))
        return Port(self.step, name)

    def attribute(self, name: str) -> str:
        return self.attributes.get(name, "").strip()


class MappingExpander:
    """Expands a mapping and its mapplets into instances, and links their ports in the trace."""

    def __init__(self, repository: Repository, session: Session, trace: Trace) -> None:
        self._repository = repository
        self._session = session
        self._trace = trace

    def instances(self, mapping: Definition) -> list[Instance]:
        return list(_flattened(self._unfold(mapping, ())))

    def _unfold(self, mapping: Definition, within: StepPath) -> dict[str, Instance]:
        elements = mapping.element.findall("INSTANCE")
        self._trace.enter(within, len(elements))
        self._declare(mapping.element)
        own = {word(each, "NAME"): each for each in mapping.element.iterfind("TRANSFORMATION")}
        instances: dict[str, Instance] = {}
        for element in elements:
            step, kind = (*within, element.get("NAME", "")), word(element, "TRANSFORMATION_TYPE")
            definition = self._definition(mapping, own, element, kind)
            declared = attributes(definition.element) if definition and kind != MAPPLET else {}
            declared |= attributes(element) | dict(self._session.attributes(step))
            instance = Instance(step, kind, element, definition, declared, instances)
            instances[word(element, "NAME")] = instance
            if definition and kind == MAPPLET:
                instance.inner = self._unfold(definition, step)
        for connector in mapping.element.iterfind("CONNECTOR"):
            self._connect(connector, instances)
        return instances

    def _definition(
        self, mapping: Definition, own: dict[str, Element], instance: Element, kind: str
    ) -> Definition | None:
        name = word(instance, "TRANSFORMATION_NAME")
        if kind not in _TAGS and word(instance, "REUSABLE") != "yes" and name in own:
            return Definition(own[name], mapping.folder)
        tag = _TAGS.get(kind, "TRANSFORMATION")
        return self._repository.find(mapping.folder, tag, name, instance.get("DBDNAME", ""))

    def _declare(self, mapping: Element) -> None:
        parameters = self._trace.parameters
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
            self._trace.warn("A connector names an instance that the mapping lacks.")
            self._trace.is_doubtful = True
            return
        if origin.kind == SOURCE and target.kind == QUALIFIER:
            target.columns[received.casefold()] = (origin, sent)
            return
        origin.sent[sent.casefold()], target.received[received.casefold()] = sent, received
        self._trace.pipeline.link(origin.port(sent), target.port(received))
        for end, name in ((origin, sent), (target, received)):
            if end.fields and name.casefold() not in end.fields:
                self._trace.note(end.step, "lacks a port that a connector names")
                self._trace.is_doubtful = True


def _flattened(instances: dict[str, Instance]) -> Iterator[Instance]:
    for each in instances.values():
        yield each
        yield from _flattened(each.inner)
