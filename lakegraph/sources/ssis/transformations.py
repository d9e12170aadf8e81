"""Traces the components that compute columns or filter rows."""

from collections.abc import Callable, Iterable
from functools import partial
from xml.etree.ElementTree import Element

from lakegraph.sources.pipelines import Port, StepId
from lakegraph.sources.ssis.components import Component, is_replaced, setting
from lakegraph.sources.ssis.expressions import columns_in, reference

_GROUP_BY, _COUNT_ALL = "0", "2"
_SET_KEY, _PIVOT_KEY = "1", "2"


def _pass_on(component: Component) -> None:
    """Do nothing: the outputs are synchronous, and any added column comes from no other."""


def _copy(source_property: str, component: Component) -> None:
    for column, port in component.output_ports():
        origin = component.input_column(setting(column, source_property))
        component.pipeline.link(component.received(origin), port)


def _gather(target_property: str, component: Component) -> None:
    ports = {column.get("lineageId"): port for column, port in component.output_ports()}
    for column in component.input_columns:
        if port := ports.get(reference(setting(column, target_property))):
            component.pipeline.link(component.received(column), port)
        else:
            component.mark_incomplete("A component sends a column to an output that it lacks.")


def _restrict(component: Component, columns: Iterable[Element]) -> None:
    for column in columns:
        component.pipeline.restrict(component.element, component.received(column))


def _character_map(component: Component) -> None:
    _copy("InputColumnLineageID", component)
    for column, port in component.replaced_ports():
        component.pipeline.link(component.received(column), port)


def _derived_column(component: Component) -> None:
    ports = dict([*component.output_ports(), *component.replaced_ports()])
    for column, used in _operands(component, ports).items():
        for origin, is_condition in used:
            component.pipeline.link(origin, ports[column], is_indirect=is_condition)


def _conditional_split(component: Component) -> None:
    """Trace a split. A row takes the first case that it meets, so each depends on those before."""
    cases = [each for each in component.outputs if setting(each, "Expression")]
    cases.sort(key=lambda case: _magnitude(setting(case, "EvaluationOrder")))
    operands = _operands(component, cases)
    tested: StepId = component.element
    for case in cases:
        before, tested = tested, (case, "tested")
        component.pipeline.follow(before, tested)
        component.pipeline.follow(tested, case)
        for port, _ in operands[case]:
            component.pipeline.restrict(tested, port)
    for output in set(component.outputs) - set(cases):
        component.pipeline.follow(tested, output)


def _operands(
    component: Component, owners: Iterable[Element]
) -> dict[Element, list[tuple[Port, bool]]]:
    """Return the ports in each owner's expression. An unused input makes the lineage incomplete."""
    found, unused = {}, {each for each in component.input_columns if not is_replaced(each)}
    for owner in owners:
        used = [(component.input_column(i), c) for i, c in columns_in(setting(owner, "Expression"))]
        unused -= {column for column, _ in used}
        found[owner] = [(component.received(column), is_condition) for column, is_condition in used]
    if unused or component.has_expression("FriendlyExpression"):
        component.mark_incomplete(
            "Not all the columns that a component's expressions use are known."
        )
    return found


def _sort(component: Component) -> None:
    _copy("SortColumnId", component)
    columns = component.input_columns
    _restrict(component, (c for c in columns if _magnitude(setting(c, "NewSortKeyPosition"))))


def _aggregate(component: Component) -> None:
    for column, port in component.output_ports():
        operation = setting(column, "AggregationType").strip()
        if operation != _COUNT_ALL:
            source = component.input_column(setting(column, "AggregationColumnId"))
            component.pipeline.link(origin := component.received(source), port)
            if operation == _GROUP_BY:
                component.pipeline.restrict(port.step, origin)


def _merge_join(component: Component) -> None:
    """Trace a Merge Join, which joins on the first sort keys of each input."""
    _copy("InputColumnID", component)
    count = _magnitude(component.value("NumKeyColumns"))
    keys = [c for c in component.input_columns if 0 < _sort_position(component, c) <= count]
    _restrict(component, keys)
    if not keys or len(keys) != 2 * count:
        component.mark_incomplete("The keys of a Merge Join are not known.")


def _sort_position(component: Component, column: Element) -> int:
    origin = component.received(column).name
    upstream = origin.get("sortKeyPosition") if isinstance(origin, Element) else None
    return _magnitude(column.get("cachedSortKeyPosition") or upstream or "")


def _magnitude(text: str) -> int:
    """Parse a number without its sign. A descending sort key has a negative position."""
    digits = text.strip().removeprefix("-")[:9]
    return int(digits) if digits.isdecimal() else 0


def _pivot(component: Component) -> None:
    _copy("SourceColumn", component)
    columns = component.input_columns
    _restrict(component, (c for c in columns if setting(c, "PivotUsage") in (_SET_KEY, _PIVOT_KEY)))


TRANSFORMATIONS: dict[str, Callable[[Component], None]] = {
    "aggregate": _aggregate,
    "audit": _pass_on,
    "balanceddatadistributor": _pass_on,
    "charactermap": _character_map,
    "conditionalsplit": _conditional_split,
    "copycolumn": partial(_copy, "copyColumnId"),
    "dataconversion": partial(_copy, "SourceInputColumnLineageID"),
    "derivedcolumn": _derived_column,
    "merge": partial(_gather, "OutputColumnLineageID"),
    "mergejoin": _merge_join,
    "multicast": _pass_on,
    "percentagesampling": _pass_on,
    "pivot": _pivot,
    "recordsetdestination": _pass_on,
    "rowcount": _pass_on,
    "rowsampling": partial(_copy, "InputColumnLineageID"),
    "sort": _sort,
    "unionall": partial(_gather, "OutputColumnLineageID"),
    "unpivot": partial(_gather, "DestinationColumn"),
}
