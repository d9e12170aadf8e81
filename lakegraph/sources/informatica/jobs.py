"""Turns traced jobs into records, with a warning for each thing that was not resolved."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime

from lakegraph.sources.column_links import combined
from lakegraph.sources.contract import Problem
from lakegraph.sources.embedded_sql import Effects
from lakegraph.sources.informatica.parameters import UNBOUND
from lakegraph.sources.informatica.tracing import Trace
from lakegraph.sources.pipelines import Traced
from lakegraph.sources.problems import PROBLEMS_SHOWN
from lakegraph.sources.records import (
    AnyName,
    ColumnLineage,
    JobDefinition,
    NodeName,
    Query,
    Record,
    Transfer,
)


class Jobs:
    """Builds the job records of one sync, and warns once about each unresolved connection."""

    def __init__(self) -> None:
        self.at = datetime.now(UTC)
        self._connections: set[str] = set()

    def records(self, job: JobDefinition, trace: Trace, place: str) -> Iterator[Record | Problem]:
        """Yield the job with its traced lineage filled in, then its warnings."""
        traced: list[Traced | Effects] = [trace.pipeline.traced(), *trace.effects]
        inputs = {name for each in traced for name in each.inputs}
        outputs = {name for each in traced for name in each.outputs}
        transfers = _merged((t for each in traced for t in each.transfers), trace.is_doubtful)
        unfed = outputs - {each.target for each in transfers} if inputs else set()
        query = _query(trace.queries)
        yield replace(
            job,
            inputs=inputs,
            outputs=outputs,
            transfers=transfers,
            unfed=unfed,
            query=query,
            untraced=trace.untraced,
            definition=_digest(transfers, query),
        )
        notes = list(trace.notes) or ([] if inputs or outputs else ["It names no table."])
        if more := len(notes[PROBLEMS_SHOWN:]):
            notes[PROBLEMS_SHOWN:] = [f"Warnings not listed: {more:,}."]
        for note in notes:
            # A step is often named for its table.
            named = (
                n for n in inputs | outputs if n.name.rpartition(".")[2].lower() in note.lower()
            )
            about: list[AnyName] = [job.name, *sorted(named)]
            yield Problem(place, f"{job.title}: {note}", is_minor=True, about=about)
        for connection in sorted(trace.unresolved_connections - self._connections):
            self._connections.add(connection)
            cause = (
                f"The connection {connection[:200]} is not resolved, so its datasets join no other "
                f'tool\'s. Set connections."{connection[:200]}".namespace.'
            )
            yield Problem(place, cause, is_minor=True)


def _merged(transfers: Iterable[Transfer], is_doubtful: bool) -> list[Transfer]:
    by_ends: dict[tuple[NodeName, NodeName], list[ColumnLineage | None]] = defaultdict(list)
    for each in transfers:
        by_ends[each.origin, each.target].append(each.columns)
    return [Transfer(*ends, _joined(all_, is_doubtful)) for ends, all_ in sorted(by_ends.items())]


def _joined(lineages: list[ColumnLineage | None], is_doubtful: bool) -> ColumnLineage | None:
    if not (lineage := combined(lineages)):
        return None
    links = frozenset(link for link in lineage.links if UNBOUND not in "".join(link.names).lower())
    is_complete = lineage.is_complete and not is_doubtful
    return lineage._replace(links=links, is_complete=is_complete) if links or is_complete else None


def _query(queries: list[Query]) -> Query | None:
    """Join the queries that are in the first one's dialect.

    The dialect decides how literals are found and removed.
    """
    if not queries:
        return None
    texts = dict.fromkeys(each.text for each in queries if each.dialect == queries[0].dialect)
    return Query("\n;\n".join(texts), queries[0].dialect)


def _digest(transfers: list[Transfer], query: Query | None) -> str:
    summary = [(*each[:2], bool(each.columns)) for each in transfers]
    return hashlib.sha256(ascii((summary, query)).encode()).hexdigest()
