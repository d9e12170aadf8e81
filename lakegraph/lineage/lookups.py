"""Answers what a source asks of the store while it is read, and logs each answer."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeAlias

from cachetools import LRUCache

from lakegraph.identity.known_columns import (
    KnownColumns,
    columns_in_engines,
    known_columns,
    known_tables,
)
from lakegraph.identity.name_resolver import NameResolver
from lakegraph.lineage.writing.name_facts import stored_parts
from lakegraph.lineage.writing.stored_forms import node_name
from lakegraph.model.batches import batched
from lakegraph.model.entities import Field
from lakegraph.model.limits import Limits
from lakegraph.runtime.read_log import Question, note
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.records import ReportedName
from lakegraph.store.names import Name
from lakegraph.store.store import Store

NAMES_PER_READ = 500
KEPT_NAMES = 5_000
# Takes the URNs of some tables, and returns those whose columns a source is not to be told.
Withheld: TypeAlias = Callable[[Collection[str]], Collection[str]]


class StoreLookups:
    """The lookups of one read of a source. They block."""

    def __init__(
        self,
        store: Store,
        resolver: NameResolver,
        workspace: str,
        source: str,
        withheld: Withheld | None = None,
    ) -> None:
        self._withheld = withheld
        self._read = store.read_blocking
        self._resolver = resolver
        self._workspace = workspace
        self._source = source
        self._known: LRUCache[ReportedName, KnownColumns] = LRUCache(KEPT_NAMES)
        self._expected: Iterator[ReportedName] = iter(())

    def context(self, limits: Limits, checkpoint: object) -> ReadContext:
        lookups = (self.columns_of, self.listed_columns, self.tables_in)
        schemes = self._resolver.schemes
        return ReadContext(limits, *lookups, schemes, checkpoint, self.stored_parts, self.expect)

    def expect(self, names: Iterable[ReportedName]) -> None:
        self._expected = iter(names)

    def columns_of(self, name: ReportedName) -> Sequence[Field] | None:
        known = self._known_of(name)
        note(("columns", *name), columns := known.listed or known.reported)
        return columns

    def listed_columns(self, name: ReportedName) -> Sequence[Field] | None:
        note(("listed columns", *name), columns := self._known_of(name).listed)
        return columns

    def in_engines(self, names: Collection[Name]) -> Mapping[Name, Sequence[Field]]:
        """Return the columns of the names that are an engine's tables by themselves."""
        found = self._read(columns_in_engines, self._resolver, names)
        for name in names:
            note(("in engines", *map(str, name)), found.get(name))
        return found

    def tables_in(self, namespace: str) -> Sequence[tuple[str, ...]]:
        note(("tables", namespace), tables := self._read(known_tables, self._workspace, namespace))
        return tables

    def stored_parts(self) -> Collection[str]:
        parts = self._read(stored_parts, self._workspace, self._source)
        note(("parts",), sorted(parts))
        return parts

    def ask_again(self, questions: Sequence[Question]) -> None:
        """Repeat the lookups among these questions, so that their answers are logged."""
        of_names = {"columns": self.columns_of, "listed columns": self.listed_columns}
        named = [(of_names[verb], ReportedName(*it)) for verb, *it in questions if verb in of_names]
        self.expect(name for _, name in named)
        for look_up, name in named:
            look_up(name)
        in_engines = (Name(*name) for verb, *name in questions if verb == "in engines")
        for names in batched(in_engines, NAMES_PER_READ):
            self.in_engines(names)
        for verb, *subject in questions:
            if verb == "tables":
                self.tables_in(*subject)
            elif verb == "parts":
                self.stored_parts()

    def _known_of(self, name: ReportedName) -> KnownColumns:
        if name not in self._known:
            ahead = (each for each in self._expected if each not in self._known)
            stored = {node_name(each): each for each in (name, *islice(ahead, NAMES_PER_READ))}
            found = self._read(known_columns, self._resolver, self._workspace, stored)
            tables = {known.urn for known in found.values() if known.listed}
            withheld = self._withheld(tables) if self._withheld and tables else ()
            for each, known in found.items():
                unknown = KnownColumns(known.urn, None, None)
                self._known[stored[each]] = unknown if known.urn in withheld else known
        return self._known[name]
