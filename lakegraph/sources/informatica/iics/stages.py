"""Models one transformation of a design, with the fields that reach it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from lakegraph.sources.informatica.iics.designs import Node
from lakegraph.sources.informatica.iics.fields import Field, Stream, merged
from lakegraph.sources.informatica.tracing import ExpressionScope, StepPath, Trace
from lakegraph.sources.pipelines import Port

AUTOMATIC = "BY_NAME"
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

    def scope(self, own: Iterable[Field] = (), incoming: Stream | None = None) -> ExpressionScope:
        stream = incoming or self.incoming
        ports = stream.ports | {each.name.casefold(): each.port for each in own}
        return ExpressionScope(
            self.trace, self.step, ports, self.lookups, has_all_ports=stream.has_all_fields
        )

    def passing(self, own: Iterable[Field] = ()) -> Outputs:
        fields = (*self.incoming.fields, *own)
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
            self.trace.doubt(self.step, "has a field mapping that is not understood")
            return {}
        fed = {n: ports[n.casefold()] for n in names if mode == AUTOMATIC and n.casefold() in ports}
        pairs = [
            *(
                (each.text("fromFieldName"), each["toField"].name)
                for each in holder["manualMappings"].all("mappingList")
            ),
            *(
                (each.name, (each["txField"] or each["adapterField"]).name)
                for each in holder["fieldMapping"].all("fields")
            ),
        ]
        wanted = set(names)
        for origin, name in pairs:
            if name in wanted and (port := scope.port(origin)):
                fed[name] = port
        return fed

    def feed(self, holder: Node, fields: Iterable[Field], incoming: Stream | None = None) -> None:
        ports = {each.name: each.port for each in fields}
        for name, origin in self.mapped(holder, ports, incoming).items():
            self.trace.pipeline.link(origin, ports[name])
