"""Sends the listings that one caller needs from several catalogs as one statement.

Trino spends more on starting a statement than on listing a schema. A catalog that fails or hangs
must not take the others with it, so the listings are then sent again one by one.
"""

import asyncio
import math
import time
from dataclasses import dataclass, field

from lakegraph.connectors.engine import RunAs
from lakegraph.connectors.trino.client import Rows, TrinoClient
from lakegraph.model.caller import Caller
from lakegraph.model.errors import LakegraphError, StatementFailed
from lakegraph.runtime.deadline import seconds_left

# A combined statement gets this long, or this share of the deadline if that is less.
COMBINED_SECONDS, DEADLINE_SHARE = 2, 0.2
# How long statements are sent apart after a combined one failed or was slow.
APART_SECONDS = 300


@dataclass
class _Batch:
    statements: list[str] = field(default_factory=list)
    # Gives each statement's rows, or None if they are to be sent apart.
    sending: "asyncio.Task[list[Rows] | None]" = field(init=False)


class BatchingClient:
    """Runs SELECTs. A caller's that begin together and have the same columns become one UNION."""

    def __init__(self, client: TrinoClient) -> None:
        self._client = client
        self._open: dict[tuple[Caller, str], _Batch] = {}
        self._apart_until = -math.inf

    async def run(self, who: RunAs, sql: str) -> Rows:
        if not isinstance(who, Caller) or time.monotonic() < self._apart_until:
            return await self._client.run(who, sql)
        key = who, sql.partition(" FROM ")[0]
        if (batch := self._open.get(key)) is None:
            batch = self._open[key] = _Batch()
            batch.sending = asyncio.create_task(self._send(key))
        position = len(batch.statements)
        batch.statements.append(sql)
        # It ends by itself within moments, so it is left running for the others.
        combined = await asyncio.shield(batch.sending)
        return await self._client.run(who, sql) if combined is None else combined[position]

    async def _send(self, key: tuple[Caller, str]) -> list[Rows] | None:
        statements = self._open.pop(key).statements
        if len(statements) == 1:
            return None
        parts = (f"SELECT {at}, * FROM ({sql})" for at, sql in enumerate(statements))
        seconds = min(COMBINED_SECONDS, seconds_left(math.inf) * DEADLINE_SHARE)
        try:
            async with asyncio.timeout(seconds):
                rows = await self._client.run(key[0], " UNION ALL ".join(parts))
        except (TimeoutError, StatementFailed):
            self._apart_until = time.monotonic() + APART_SECONDS
            return None
        except LakegraphError:
            return None
        found: list[Rows] = [[] for _ in statements]
        for position, *values in rows:
            found[position].append(values)
        return found
