"""Which of DataHub's siblings are one table.

Not all are: GMS makes a sibling of whatever has one dbt node upstream, and Snowflake's shares are
siblings across accounts. A doubtful pair stays two datasets, with its edge.
"""

from collections import defaultdict
from collections.abc import Collection
from itertools import filterfalse

from lakegraph.platforms import MESSAGING
from lakegraph.sources import loose
from lakegraph.sources.datahub.entities import Entities, is_removed
from lakegraph.sources.datahub.names import Names
from lakegraph.sources.datahub.urns import Urn
from lakegraph.sources.pipelines import reachable

# Their datasets stand for a table of another platform, and have its name.
_MODELLING = frozenset({"dbt", "sqlmesh"})


class Siblings:
    def __init__(self, entities: Entities, names: Names) -> None:
        self._names = names
        self._partners: dict[Urn, set[Urn]] = defaultdict(set)
        # Those that name a sibling which does not look like the same table.
        self.unlike: set[Urn] = set()
        for entity in entities.values():
            listed = loose.flattened([entity["siblings"].get("siblings", [])])
            for other in () if entity.is_removed else filter(None, map(Urn.parse, listed)):
                if other.type == "dataset" and not is_removed(entities, other):
                    self._consider(entity.urn, other)
        # Those whose merges would make one dataset of two tables.
        self.contested: set[Urn] = set()
        self._contest()

    def of(self, dataset: Urn) -> list[Urn]:
        return sorted(self._partners.get(dataset, ()))

    def are_one(self, dataset: Urn, other: Urn) -> bool:
        partners = self._partners.get(dataset, set())
        return other in partners or not partners.isdisjoint(self._partners.get(other, ()))

    def _consider(self, dataset: Urn, other: Urn) -> None:
        if self._are_alike(dataset, other):
            self._partners[dataset].add(other)
            self._partners[other].add(dataset)
        elif dataset != other:
            self.unlike.add(dataset)

    def _are_alike(self, dataset: Urn, other: Urn) -> bool:
        (here, name), (there, its_name) = map(self._names.split, (dataset, other))
        platforms = {here.platform, there.platform}
        if here.env != there.env or len(platforms) == 1 or platforms & MESSAGING:
            return False
        if platforms & _MODELLING:
            return not platforms <= _MODELLING and _end_alike(name, its_name, 3)
        # A table and its folder, or a table under an engine's own name for its database.
        return ("/" in name) != ("/" in its_name) or _end_alike(name, its_name, 2)

    def _contest(self) -> None:
        for model in [urn for urn in self._partners if is_model(urn)]:
            if len(self._partners[model]) > 1:
                self._separate(model, list(self._partners[model]))
        seen: set[Urn] = set()
        for start in self._partners:
            if start in seen or is_model(start):
                continue
            tables = self._tables_with(start)
            seen |= tables
            if len({table.parts[0] for table in tables}) < len(tables):
                for table in tables:
                    self._separate(table, self._partners[table] & tables)

    def _tables_with(self, start: Urn) -> set[Urn]:
        return reachable([start], lambda table: filterfalse(is_model, self._partners[table]))

    def _separate(self, dataset: Urn, others: Collection[Urn]) -> None:
        self.contested |= {dataset, *others}
        for other in others:
            self._partners[dataset].discard(other)
            self._partners[other].discard(dataset)


def is_model(dataset: Urn) -> bool:
    return dataset.parts[0] in _MODELLING


def _end_alike(name: str, other: str, most_parts: int) -> bool:
    ours, theirs = name.lower().split("."), other.lower().split(".")
    count = min(len(ours), len(theirs), most_parts)
    return ours[-count:] == theirs[-count:]
