"""Works out a write's column lineage, from Trino's source columns and from its SQL.

Trino says which columns feed which. It omits filters, joins, UNNEST, the fields of a row, and most
of MERGE and UPDATE, and the parser supplies those. The parser is given the columns that the event
lists, so its result does not depend on whether the snapshot has seen a table yet.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from lakegraph.model.batches import grouped_pairs
from lakegraph.model.entities import Field
from lakegraph.model.lineage import Confidence
from lakegraph.model.paths import TablePath
from lakegraph.sources.flows import lineage_by_origin, without_bad_names, without_values
from lakegraph.sources.records import ColumnLineage, ColumnLink
from lakegraph.sources.trino.events import EndedQuery
from lakegraph.sources.trino.statements import DIALECT
from lakegraph.sql.lineage.extractor import analyse
from lakegraph.sql.lineage.results import TableName, folded

# The statements that change rows in place, and so read their own target.
IN_PLACE = ("MERGE", "UPDATE", "DELETE")


class WriteLineage(NamedTuple):
    """How one table feeds a write's target."""

    # The links that Trino reported, without those that the parser knows more exactly.
    observed: frozenset[ColumnLink]
    # All the links.
    whole: ColumnLineage

    @property
    def columns(self) -> frozenset[str] | None:
        """The table's columns that the write uses, if all are known."""
        used = frozenset(link.column[0] for link in self.whole.links)
        return used if self.whole.is_complete else None


def write_lineage(
    query: EndedQuery,
    named: Mapping[TablePath, Collection[str]],
    target_columns: Sequence[Field] | None,
    seconds: float,
) -> dict[TablePath, WriteLineage]:
    """Return the lineage from each table that a write names, and from its target if it reads that.

    `named` has those tables with the columns used. `target_columns` matter only in their order.
    """
    known: dict[TableName, Sequence[Field] | None] = {
        path: _fields(sorted(columns)) for path, columns in named.items()
    }
    tables = dict(named)
    if query.target and query.type in IN_PLACE:
        tables.setdefault(query.target, ())
        known[query.target] = _target_fields(query, named, target_columns)
    elif query.target and query.target not in known:
        known[query.target] = _fields(list(query.sources))
    parsed, is_understood = _parse(query, known.get, seconds)
    reported = grouped_pairs(
        (path, ColumnLink((column,), (to,), is_indirect=False))
        for to, sources in query.sources.items()
        for path, column in sources
    )
    return {
        path: _combined(query, columns, reported.get(path, ()), parsed.get(path), is_understood)
        for path, columns in tables.items()
    }


def _fields(names: Sequence[str]) -> list[Field]:
    return [Field(name, None) for name in names]


def _target_fields(
    query: EndedQuery, named: Mapping[TablePath, Collection[str]], in_order: Sequence[Field] | None
) -> Sequence[Field] | None:
    if query.statement.inserts_by_position:
        return in_order
    if query.type == "DELETE":
        # It need not scan the columns that it filters by.
        return None
    scanned = (name for scan in query.scans if scan.path == query.target for name in scan.columns)
    also_named = named.get(query.target, ()) if query.target else ()
    return _fields(sorted({*scanned, *query.sources, *also_named})) or None


def _parse(
    query: EndedQuery, columns_of: Callable[[TableName], Sequence[Field] | None], seconds: float
) -> tuple[Mapping[TableName, ColumnLineage], bool]:
    analysis = analyse(
        query.statement.sql,
        dialect=DIALECT,
        defaults=query.defaults,
        columns_of=lambda table: columns_of(folded(table)),
        seconds=seconds,
    )
    if len(analysis.flows) != 1:
        return {}, False
    return lineage_by_origin(
        without_values(analysis.flows[0], DIALECT), folded
    ), not analysis.problem


def _combined(
    query: EndedQuery,
    listed: Collection[str],
    reported: Collection[ColumnLink],
    parsed: ColumnLineage | None,
    is_understood: bool,
) -> WriteLineage:
    statement, reported_pairs = query.statement, set(map(_pair, reported))
    links = {_folded(link) for link in parsed.links} if parsed else set()
    is_complete = is_understood and parsed is not None and parsed.is_complete
    if statement.has_star:
        # The event lists columns in no order, so what a star feeds by position is Trino's to say.
        links = {
            link
            for link in links
            if not link.to or _pair(link) in reported_pairs or not query.sources.get(link.to[0])
        }
        if query.type == "MERGE" and statement.has_set_operation:
            links, is_complete = {link for link in links if not link.to}, False
    parsed_pairs = set(map(_pair, links))
    observed = frozenset(it for it in reported if it in links or _pair(it) not in parsed_pairs)
    links |= observed
    # What else Trino lists is used in a way that is not known, or only by the user's row filter.
    others = {*listed} - {link.column[0] for link in links}
    others = others if statement.has_star else others & statement.names
    links |= {ColumnLink((column,), None, is_indirect=True) for column in others}
    # What a star feeds by position was only guessed at.
    is_placed = parsed and not statement.has_star
    expressions = parsed.expressions if parsed and is_placed else frozenset()
    whole = ColumnLineage(frozenset(links), is_complete, Confidence.PARSED, expressions)
    return WriteLineage(observed, without_bad_names(whole))


def _folded(link: ColumnLink) -> ColumnLink:
    return link._replace(column=folded(link.column), to=link.to and folded(link.to))


def _pair(link: ColumnLink) -> tuple[str, str | None]:
    """Return the top-level columns at a link's ends, which is all that Trino reports."""
    return link.column[0], link.to[0] if link.to else None
