"""A table's commits."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Commit:
    # The Delta version, or the Iceberg snapshot id.
    number: int
    committed_at: datetime
    operation: str | None = None
    user_name: str | None = None

    @property
    def key(self) -> tuple[int, datetime]:
        """A table that is made anew has the same numbers again, at other times."""
        return self.number, self.committed_at

    @property
    def version(self) -> str:
        return str(self.number)
