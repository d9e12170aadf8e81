"""What one request, or one background run, has the engines doing."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime


@dataclass(eq=False)
class Work:
    request_id: str
    # Most requests read no engine, and need no watch on their connection.
    on_first_read: Callable[[], None] = lambda: None
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    stopped: asyncio.Event = field(default_factory=asyncio.Event)
    reads: int = 0
    # When the store was last asked whether it is cancelled, by the monotonic clock.
    checked_at: float = 0
