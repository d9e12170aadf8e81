"""Models one transformation of a design, with the fields that its rules let in and rename."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lakegraph.model.errors import BadInput
from lakegraph.sources.informatica.iics.assets import Node
from lakegraph.sources.informatica.tracing import ExpressionScope, StepPath, Trace
from lakegraph.sources.pipelines import Port

AUTOMATIC = "BY_NAME"

# The fields are capped because each join of a stream with a renamed copy of itself doubles them.
MAX_FIELDS = 20_000


class Field(NamedTuple):
    """One field of a stream: its current name, and the pipeline port that it comes from."""

    name: str
    port: Port
    data_type: str = ""


class Stream(NamedTuple):
    """The rows that leave one group of a transformation."""

    steps: tuple[StepPath, ...] = ()
    fields: tuple[Field, ...] = ()
    # False where there are other fields, whose names are not known.
    has_all_fields: bool = True

    @property
    def ports(self) -> dict[str, Port]:
        return {each.name.casefold(): each.port for each in self.fields}


# Streams by output group name. The empty name covers every group without a stream of its own.
Outputs = dict[str, Stream]


@dataclass
class Stage:
    """One transformation while it is traced, with its input streams."""

    node: Node
    step: StepPath
    # Streams by input group name.
    inputs: Mapping[str, Stream]
    lookups: Mapping[str, StepPath]
    trace: Trace

    @cached_property
    def incoming(self) -> Stream:
        return merged(self.inputs.values())

    def scope(self, added: Iterable[Field] = (), incoming: Stream | None = None) -> ExpressionScope:
        stream = incoming or self.incoming
        ports = stream.ports | {each.name.casefold(): each.port for each in added}
        return ExpressionScope(self.trace, self.step, ports, self.lookups, stream.has_all_fields)

    def passing(self, added: Iterable[Field] = ()) -> Outputs:
        fields = (*self.incoming.fields, *added)
        return {"": Stream((self.step,), fields, self.incoming.has_all_fields)}

    def giving(self, fields: Iterable[Field], *, has_all_fields: bool = True) -> Outputs:
        return {"": Stream((self.step,), tuple(fields), has_all_fields)}

    def mapped(
        self, holder: Node, names: Iterable[str], incoming: Stream | None = None
    ) -> dict[str, Port]:
        """Return the port that feeds each named field, according to the holder's field mapping."""
        stream, names = incoming or self.incoming, list(names)
        mode, ports, scope = holder.text("fieldMappingMode"), stream.ports, self.scope((), stream)
        if mode not in (AUTOMATIC, "MANUAL", ""):
            self.trace.mark_incomplete(self.step, "has a field mapping that is not understood")
            return {}
        fed = {n: ports[n.casefold()] for n in names if mode == AUTOMATIC and n.casefold() in ports}
        manual, listed = holder["manualMappings"], holder["fieldMapping"].all("fields")
        pairs = [(e.text("fromFieldName"), e["toField"].name) for e in manual.all("mappingList")]
        pairs += [(each.name, (each["txField"] or each["adapterField"]).name) for each in listed]
        wanted = set(names)
        for origin, name in pairs:
            if name in wanted and (port := scope.port(origin)):
                fed[name] = port
        return fed

    def feed(self, holder: Node, fields: Iterable[Field], incoming: Stream | None = None) -> None:
        ports = {each.name: each.port for each in fields}
        for name, origin in self.mapped(holder, ports, incoming).items():
            self.trace.pipeline.link(origin, ports[name])


def merged(streams: Iterable[Stream]) -> Stream:
    listed = list(streams)
    if sum(len(each.fields) for each in listed) > MAX_FIELDS:
        raise BadInput(f"More than {MAX_FIELDS:,} fields reach one transformation.")
    return Stream(
        tuple(dict.fromkeys(step for each in listed for step in each.steps)),
        tuple(dict.fromkeys(field for each in listed for field in each.fields)),
        all(each.has_all_fields for each in listed),
    )


def declared(step: StepPath, nodes: Iterable[Node]) -> tuple[Field, ...]:
    return tuple(
        Field(each.name, Port(step, each.name.casefold()), _type_of(each["platformType"]))
        for each in nodes
    )


def _type_of(reference: Node) -> str:
    return reference.text("##SID").rpartition("typesystem/")[2]


def received(group: Node, senders: Mapping[tuple[str, str], Stream]) -> Stream | None:
    """Return a group's input from `senders`, by step and group, or None for an unknown rule."""
    renamed = dict(senders)
    for conflict in group.all("conflictResolutions"):
        sender = (conflict.text("precedingTxName"), conflict.text("precedingGroupName"))
        if sender in renamed:
            if not (stream := _by_rules(renamed[sender], [conflict["rule"]])):
                return None
            renamed[sender] = stream
    return _by_rules(merged(renamed.values()), group.all("rules"))


def _by_rules(stream: Stream, rules: list[Node]) -> Stream | None:
    # Rules apply in their order, and to every field when the first one only excludes.
    starts_full = not rules or not rules[0].flag("include")
    names = {field: field.name for field in stream.fields if starts_full}
    for rule in rules:
        if (matched := _matched(rule, stream.fields)) is None:
            return None
        if rule.flag("include"):
            names |= matched
        else:
            names = {field: name for field, name in names.items() if field not in matched}
    return stream._replace(fields=tuple(f._replace(name=name) for f, name in names.items()))


def _matched(rule: Node, fields: tuple[Field, ...]) -> dict[Field, str] | None:
    """Return the fields that a rule matches with their new names, or None if not understood."""
    renaming = rule["bulkRenameOption"] if rule.flag("bulkRename") else Node(None)
    if rule.is_parameterized or renaming.text("pattern"):
        return None
    if rule.kind == "AllRule":
        matched = {field: field.name for field in fields}
    elif rule.kind == "NameRule":
        named = {e.text("inputName").casefold(): e.text("outputName") for e in rule.all("names")}
        matched = {f: named[key] or f.name for f in fields if (key := f.name.casefold()) in named}
    elif rule.kind == "DatatypeRule" and all(field.data_type for field in fields):
        types = {_type_of(each["type"]) for each in rule.all("types")}
        matched = {field: field.name for field in fields if field.data_type in types}
    else:
        return None
    affix, is_suffix = renaming.text("literal"), renaming.flag("suffix")
    return {field: name + affix if is_suffix else affix + name for field, name in matched.items()}
