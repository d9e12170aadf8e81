"""Bindings, which say how a catalog is reached through an engine."""

from enum import StrEnum
from typing import NamedTuple


class BindingMode(StrEnum):
    """Who created a bound catalog in its engine."""

    MANAGED = "MANAGED"
    ADOPTED = "ADOPTED"
    NATIVE = "NATIVE"


class Binding(NamedTuple):
    """A catalog's name and connector in one engine."""

    engine: str
    name_in_engine: str
    connector: str | None
    reads_rows: bool


class Target(NamedTuple):
    """The binding that one workspace uses, and the schema where its users start."""

    binding: Binding
    schema: str | None
    is_default: bool
