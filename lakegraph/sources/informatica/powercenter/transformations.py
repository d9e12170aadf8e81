"""Traces what each kind of PowerCenter transformation does between its ports.

An input/output port counts as one port.
"""

from collections import defaultdict
from collections.abc import Callable

from lakegraph.sources.informatica.powercenter.mappings import LOOKUP, MAPPLET, Instance
from lakegraph.sources.informatica.powercenter.repository import word
from lakegraph.sources.informatica.tracing import ExpressionScope, Trace
from lakegraph.sources.pipelines import Port

_CONDITIONS = {
    "filter": "filter condition",
    "joiner": "join condition",
    "update strategy": "update strategy expression",
    "transaction control": "transaction control condition",
}
_PASSIVE = ("sequence", "input transformation", "output transformation")


def scope_of(instance: Instance, trace: Trace) -> ExpressionScope:
    ports = {name: instance.port(name) for name in instance.fields}
    lookups = {name: each.step for name, each in instance.beside.items() if each.kind == LOOKUP}
    return ExpressionScope(trace, instance.step, ports, lookups)


def transform(instance: Instance, trace: Trace) -> None:
    if not instance.definition:
        trace.lose(instance.step, "is defined in none of the files")
        return
    kind = word(instance.definition.element, "TEMPLATENAME") or instance.kind
    if kind in _CONDITIONS:
        scope_of(instance, trace).restrict(instance.attribute(_CONDITIONS[kind]))
    elif kind in _TRANSFORMATIONS:
        _TRANSFORMATIONS[kind](instance, trace)
    elif kind not in _PASSIVE:
        trace.lose(instance.step, "is a kind of transformation that is not understood")


def _check_mapplet(instance: Instance, trace: Trace) -> None:
    """Check that a mapplet's ports lead to the Input and Output transformations inside it."""
    groups = {word(field, "MAPPLETGROUP") for field in instance.fields.values()}
    if not groups or not groups <= instance.inner.keys():
        trace.note(instance.step, "has ports that lead to nothing inside it")
        trace.is_doubtful = True


def _compute(instance: Instance, trace: Trace) -> None:
    scope = scope_of(instance, trace)
    for name, field in instance.fields.items():
        if "input" not in word(field, "PORTTYPE") and name != "rankindex":
            scope.compute(instance.port(name), field.get("EXPRESSION", ""))
        if word(field, "EXPRESSIONTYPE") not in ("", "general"):
            scope.restrict_by(name)


def _sort(instance: Instance, trace: Trace) -> None:
    is_distinct = instance.attribute("distinct").casefold() == "yes"
    for name, field in instance.fields.items():
        if is_distinct or word(field, "ISSORTKEY") == "yes":
            trace.pipeline.restrict(instance.step, instance.port(name))


def _route(instance: Instance, trace: Trace) -> None:
    scope, groups = scope_of(instance, trace), instance.children("GROUP")
    for name, field in instance.fields.items():
        if "output" in word(field, "PORTTYPE") and (origin := scope.port(word(field, "REF_FIELD"))):
            trace.pipeline.link(origin, instance.port(name))
    for group in groups:
        # The default group takes the rows that meet no condition.
        for each in groups if "default" in word(group, "TYPE") else [group]:
            scope.restrict(each.get("EXPRESSION", ""), (*instance.step, word(group, "NAME")))


def _unite(instance: Instance, trace: Trace) -> None:
    outputs: list[Port] = []
    groups: dict[str, list[Port]] = defaultdict(list)
    for name, field in instance.fields.items():
        is_output = "output" in word(field, "PORTTYPE")
        (outputs if is_output else groups[word(field, "GROUP")]).append(instance.port(name))
    for inputs in groups.values():
        if len(inputs) != len(outputs):
            trace.doubt(instance.step, "has a group whose ports do not match its output")
            continue
        for origin, target in zip(inputs, outputs, strict=True):
            trace.pipeline.link(origin, target)


def _normalize(instance: Instance, trace: Trace) -> None:
    outputs = {
        word(field, "REF_SOURCE_FIELD"): instance.port(name)
        for name, field in instance.fields.items()
        if word(field, "PORTTYPE") in ("output", "input/output")
    }
    for name, field in instance.fields.items():
        if word(field, "PORTTYPE") != "input":
            continue
        if (column := word(field, "REF_SOURCE_FIELD")) and column in outputs:
            trace.pipeline.link(instance.port(name), outputs[column])
        elif name in instance.received:
            trace.doubt(instance.step, "has an input with no output of its own")


_TRANSFORMATIONS: dict[str, Callable[[Instance, Trace], None]] = {
    **dict.fromkeys(("expression", "aggregator", "rank"), _compute),
    MAPPLET: _check_mapplet,
    "sorter": _sort,
    "router": _route,
    "union transformation": _unite,
    "normalizer": _normalize,
}
