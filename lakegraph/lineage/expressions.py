"""Loads the expressions of column mappings."""

from collections.abc import Sequence
from dataclasses import dataclass

from lakegraph.access.access import Access
from lakegraph.access.expressions import visible_expressions
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.mappings import ExpressionKey
from lakegraph.store.store import Store


@dataclass(eq=False)
class ExpressionService:
    _store: Store
    _access: Access

    async def of_mappings(self, caller: Caller, keys: Sequence[ExpressionKey]) -> list[str | None]:
        """Return each mapping's expression, or None if it is unknown or withheld."""
        texts: dict[ExpressionKey, dict[str, None]] = {}
        for at, edges in grouped({key.edge for key in keys}, lambda edge: edge.at).items():
            targets = {hop.target for edge in edges for hop in edge.origins}
            found = await visible_expressions(self._access, self._store, caller, targets, at)
            by_hop = grouped(sorted(found, key=lambda each: each.sql), lambda each: each.hop)
            for edge in edges:
                for hop, origin in edge.origins.items():
                    for _, column, to, sql in by_hop.get(hop, ()) if origin else ():
                        key = ExpressionKey(edge, origin.id if origin else "", column, to)
                        texts.setdefault(key, {})[sql] = None
        return ["\n".join(texts[key]) if key in texts else None for key in keys]
