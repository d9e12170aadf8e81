"""The ways to name one entity."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Ref:
    """Exactly one field is set."""

    id: str | None = None
    urn: str | None = None
    path: tuple[str, ...] | None = None
    name: str | None = None
