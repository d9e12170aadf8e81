"""Works out the column lineage of one GoldenGate statement."""

from collections.abc import Sequence

from lakegraph.model.entities import Field
from lakegraph.model.lineage import Confidence
from lakegraph.sources.column_links import without_bad_names
from lakegraph.sources.ogg.clauses import Clauses
from lakegraph.sources.records import ColumnLineage, ColumnLink


def column_lineage(
    applied: Clauses,
    captures: Sequence[Clauses],
    source: Sequence[Field] | None,
    target: Sequence[Field] | None,
    *,
    is_opaque: bool,
) -> ColumnLineage | None:
    """Return the column lineage of the `applied` statement, or None if it is unknown.

    `captures` are the statements that the rows went through first.
    """
    if any(each.mapped is not None for each in captures):
        return None
    steps = [*captures, applied]
    pairs = {(column, to) for to, used in (applied.mapped or {}).items() for column in used}
    if applied.uses_defaults and source and target:
        taken = {to.upper() for to in applied.mapped or ()}
        free = {each.name.upper(): each.name for each in target if each.name.upper() not in taken}
        sent = (each.name for each in source if _is_sent(each.name.upper(), steps))
        pairs |= {(name, free[name.upper()]) for name in sent if name.upper() in free}
    links = {ColumnLink((column,), (to,), False) for column, to in pairs}
    links |= {ColumnLink((column,), None, True) for each in steps for column in each.filtered_by}
    is_followed = not (is_opaque or any(each.is_opaque for each in steps))
    is_complete = is_followed and (not applied.uses_defaults or bool(source and target))
    return without_bad_names(ColumnLineage(frozenset(links), is_complete, Confidence.DECLARED))


def _is_sent(column: str, steps: Sequence[Clauses]) -> bool:
    return all(column not in s.without and (s.only is None or column in s.only) for s in steps)
