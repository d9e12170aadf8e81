"""What data contracts promise of a table or a column."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ContractPromise:
    """A data contract's promise that a table or column exists and, if it gives one, of its type."""

    contract_id: str
    name: str | None
    version: str
    data_type: str | None = None

    def __str__(self) -> str:
        return f"{self.name or self.contract_id} {self.version}"
