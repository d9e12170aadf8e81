"""Finds the records whose id is a random token, which does not say what kind each is."""

import re
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Table, select

from lakegraph.access.access import Access
from lakegraph.access.partial import PartialList
from lakegraph.model.caller import Caller
from lakegraph.model.errors import Forbidden, LakegraphError, Outcome, outcome_of
from lakegraph.store.column_types import among
from lakegraph.store.store import Store

_TOKEN = re.compile(r"[0-9a-f]{24}|[0-9a-f]{32}")


def is_token(id_: str) -> bool:
    return bool(_TOKEN.fullmatch(id_))


@dataclass(eq=False)
class RecordFinder:
    _store: Store
    _access: Access
    # For each table with a `token`, what shows a caller one of its rows, or returns None.
    _readers: Mapping[Table, Callable[[Caller, str], Awaitable[Any]]]

    async def find(self, caller: Caller, tokens: Sequence[str]) -> list[Outcome[Any]]:
        """Find records. In an outage, a hidden one and a missing one fail alike."""
        tables = await self._store.read(_tables_of, self._readers, tokens)
        partial_list = PartialList(self._access, caller)

        async def find(token: str) -> Any:
            if token not in tables:
                return None
            found = await outcome_of(self._readers[tables[token]](caller, token))
            return None if isinstance(found, Forbidden) else found

        found = [await find(token) for token in tokens]
        if any(each is None or isinstance(each, LakegraphError) for each in found):
            await partial_list.whole_tree()
        outage = partial_list.outage
        return [
            outage or each if isinstance(each, LakegraphError | None) else each for each in found
        ]


def _tables_of(
    db: Connection, tables: Collection[Table], tokens: Sequence[str]
) -> dict[str, Table]:
    return {
        token: table
        for table in tables
        for token in db.scalars(select(table.c.token).where(among(table.c.token, tokens)))
    }
