"""What the temporary tables and variables of a running script hold, on all paths through it."""

from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from lakegraph.sql.lineage.contents import inlined, merged
from lakegraph.sql.lineage.namespace import is_temporary_name
from lakegraph.sql.lineage.results import Flow, TableName, key_of
from lakegraph.sql.lineage.strings import MAX_TEXTS, UNKNOWN_TEXT


@dataclass(eq=False)
class Contents:
    """The rows of a temporary table or a result, or the value of a variable."""

    # Where it comes from, in terms of lasting tables alone.
    flow: Flow = field(default_factory=lambda: Flow(None))
    # The texts that a variable may hold. One that was never set has none.
    texts: frozenset[str] = frozenset()
    # The contents that it was made from.
    sources: Sequence["Contents"] = ()
    # The statement that made it.
    maker: Hashable = None
    # Each run of a routine or script that read a table for it.
    runs: frozenset[Hashable] = frozenset()
    is_used: bool = False

    def with_flow(self, flow: Flow) -> "Contents":
        return replace(self, flow=flow, sources=[self], is_used=False)


def either(alternatives: Sequence[Contents]) -> Contents:
    if len(distinct := list(dict.fromkeys(alternatives))) == 1:
        return distinct[0]
    texts = frozenset[str]().union(*(each.texts for each in distinct))
    return Contents(
        merged([each.flow for each in distinct]),
        texts if len(texts) <= MAX_TEXTS else UNKNOWN_TEXT,
        distinct,
        runs=frozenset().union(*(each.runs for each in distinct)),
    )


class Memory:
    """The contents of each temporary table and variable. None marks a table that was dropped."""

    def __init__(self, results: dict[TableName, Contents | None]) -> None:
        """`results` has those of table functions, which are the same for every run."""
        self._held = ChainMap({}, results)
        # The makers of all contents that have reached a lasting table or a result.
        self.used: set[Hashable] = set()

    def get(self, table: TableName) -> Contents | None:
        return self._held.get(key_of(table))

    def put(self, table: TableName, contents: Contents | None) -> None:
        self._held[key_of(table)] = contents

    def add(self, table: TableName, contents: Contents) -> None:
        earlier = self.get(table)
        self.put(table, either([earlier, contents]) if earlier else contents)

    def is_temporary(self, table: TableName) -> bool:
        return is_temporary_name(table) or self.get(table) is not None

    def resolve(self, flow: Flow, maker: Hashable, run: Hashable) -> Contents:
        """Replace the temporary tables and variables that a flow reads with their contents."""
        passed = {
            table: self.get(table) or Contents() for table in flow.reads if self.is_temporary(table)
        }
        runs = frozenset([run] if len(passed) < len(flow.reads) else ())
        return Contents(
            inlined(flow, {table: each.flow for table, each in passed.items()}),
            UNKNOWN_TEXT,
            list(passed.values()),
            maker,
            runs.union(*(each.runs for each in passed.values())),
        )

    def mark_used(self, contents: Iterable[Contents]) -> None:
        waiting = list(contents)
        while waiting:
            if not (each := waiting.pop()).is_used:
                each.is_used = True
                self.used.add(each.maker)
                waiting += each.sources

    def changes_of(self, action: Callable[[], None]) -> dict[TableName, Contents | None]:
        """Run an action, undo its changes, and return them."""
        self._held = self._held.new_child()
        try:
            action()
            return dict(self._held.maps[0])
        finally:
            self._held = self._held.parents

    def apply_any(self, outcomes: Sequence[dict[TableName, Contents | None]]) -> None:
        """Apply the changes of some branches, of which it is not known which one ran."""
        changed: dict[TableName, list[Contents | None]] = {}
        for outcome in outcomes:
            for key, contents in outcome.items():
                changed.setdefault(key, []).append(contents)
        for key, alternatives in changed.items():
            alternatives += [self._held.get(key)] * (len(alternatives) < len(outcomes))
            held = list(filter(None, alternatives))
            self._held[key] = either(held) if held else None
