"""The commits in a table's history."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Commit:
    # The Delta version, or the Iceberg snapshot id.
    number: int
    # None if neither the commit nor the engine gives a time.
    committed_at: datetime | None
    operation: str | None = None
    user_name: str | None = None

    @property
    def key(self) -> tuple[int, datetime | None]:
        """Identifies the commit. A recreated table reuses its numbers, but at other times."""
        return self.number, self.committed_at

    @property
    def version(self) -> str:
        return str(self.number)
