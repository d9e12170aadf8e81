"""A reference to one entity, in any of the ways that a client can name it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Ref:
    """An entity's id, URN, path or name. Exactly one field is set."""

    id: str | None = None
    urn: str | None = None
    path: tuple[str, ...] | None = None
    name: str | None = None
