"""A table's commits."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Commit:
    # The Delta version, or the Iceberg snapshot id.
    number: int
    # None where neither the commit nor the engine tells.
    committed_at: datetime | None
    operation: str | None = None
    user_name: str | None = None

    @property
    def key(self) -> tuple[int, datetime | None]:
        """A table that is made anew has the same numbers again, at other times."""
        return self.number, self.committed_at

    @property
    def version(self) -> str:
        return str(self.number)
