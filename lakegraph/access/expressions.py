"""Shows how a column is made only to a caller who could read the SQL that it comes from.

The caller must see every dataset that the statement takes the target's columns from, and the
expression must name no column that is hidden or gone, and no table beyond those datasets.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from lakegraph.access.access import Access
from lakegraph.access.columns import VisibleColumns, visible_columns
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Entity, Table
from lakegraph.model.errors import unwrap
from lakegraph.model.mappings import Hop
from lakegraph.sql.references import mentions, tables_after_from
from lakegraph.store.column_facts import StatementLinks, read_expressions
from lakegraph.store.graph_cache import cached_vertices
from lakegraph.store.store import Store


class VisibleExpression(NamedTuple):
    """A link's expression. Its columns are spelt as in `Column.path`."""

    hop: Hop
    column: str
    to: str
    sql: str


async def visible_expressions(
    access: Access, store: Store, caller: Caller, targets: Collection[int], at: datetime | None
) -> list[VisibleExpression]:
    """Read the expressions of the links into these datasets that the caller may be shown."""
    stored = await store.read(read_expressions, targets, at)
    withheld_jobs = await access.parsed_jobs.withheld(
        caller, {s.hop.job for s in stored if s.hop.job}
    )
    statements = [
        hops
        for hops in grouped(stored, lambda each: each.statement).values()
        if hops[0].hop.job not in withheld_jobs
        if any(sql is not None for each in hops for _, _, sql in each.links)
    ]
    ids = {
        id_ for hops in statements for each in hops for id_ in (each.hop.origin, each.hop.target)
    }
    found = await access.graph.visible_entities(
        caller, (await cached_vertices(store, ids)).values()
    )
    entities = {id_: entity for id_, each in found.items() if (entity := unwrap(each))}
    named = defaultdict[Entity, set[tuple[str, ...]]](set)
    for (origin, _, target), _, links in (each for hops in statements for each in hops):
        if origin in entities and target in entities:
            named[entities[origin]].update(column for column, _, _ in links)
            named[entities[target]].update(to for _, to, _ in links if to)
    by_entity = await visible_columns(access, caller, named)
    columns = {id_: it for id_, entity in entities.items() if (it := unwrap(by_entity.get(entity)))}
    shown: list[VisibleExpression] = []
    for hops in statements:
        ends = {id_ for each in hops for id_ in (each.hop.origin, each.hop.target)}
        tables = [
            each for each in map(entities.get, ends & columns.keys()) if isinstance(each, Table)
        ]
        hidden = await access.tree.hidden_column_names(caller, tables) if tables else set()
        # A plain copy says nothing of the statement's other datasets.
        datasets = {entities[id_].name.lower() for id_ in ends} if ends <= columns.keys() else None
        shown += _visible_in(hops, columns, hidden, datasets)
    return shown


def _visible_in(
    hops: Sequence[StatementLinks],
    columns: Mapping[int, VisibleColumns],
    hidden: set[str],
    datasets: set[str] | None,
) -> list[VisibleExpression]:
    """Filter one statement's expressions. `datasets` has its datasets' names, if all are seen."""
    candidates = []
    for hop, _, links in hops:
        if hop.origin not in columns or hop.target not in columns:
            continue
        for column, to, sql in links:
            origin, target = columns[hop.origin].spell(column), to and columns[hop.target].spell(to)
            hidden |= {path[0] for path, spelt in ((column, origin), (to, target)) if spelt is None}
            if origin and target and sql is not None:
                candidates.append(VisibleExpression(hop, origin, target, sql))

    def is_visible(sql: str) -> bool:
        if datasets is None or not tables_after_from(sql) <= datasets:
            return False
        return not any(mentions(sql, name) for name in hidden)

    visible = set(filter(is_visible, {each.sql for each in candidates if each.sql}))
    return [
        each if each.sql else each._replace(sql=each.column)
        for each in candidates
        if not each.sql or each.sql in visible
    ]
