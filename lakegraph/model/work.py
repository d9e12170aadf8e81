"""What one request, or one background run, has the engines doing."""

import asyncio
from dataclasses import dataclass, field
from datetime import UTC, datetime

from lakegraph.model.omissions import Omissions


@dataclass(eq=False)
class Work:
    request_id: str
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    stopped: asyncio.Event = field(default_factory=asyncio.Event)
    # What the request's lists have left out.
    omissions: Omissions = field(default_factory=Omissions)
    reads: int = 0
    walks: int = 0
    walked_nodes: int = 0
    # When the store was last asked whether it is cancelled, by the monotonic clock.
    checked_at: float = 0
