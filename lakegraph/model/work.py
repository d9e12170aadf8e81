"""The shared state of one request or background run."""

import asyncio
from dataclasses import dataclass, field
from datetime import UTC, datetime

from lakegraph.model.omissions import Omissions


@dataclass(eq=False)
class Work:
    """One request's or background run's id, its signal to stop, and its use of the limits."""

    request_id: str
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    stopped: asyncio.Event = field(default_factory=asyncio.Event)
    # What the request's lists have left out because of failures.
    omissions: Omissions = field(default_factory=Omissions)
    reads: int = 0
    walks: int = 0
    walked_nodes: int = 0
    # When the store was last asked whether the work is cancelled, by the monotonic clock.
    checked_at: float = 0
