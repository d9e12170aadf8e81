"""What people and sources say about an entity."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from lakegraph.model.labels import label
from lakegraph.model.urn import escaped


class Attribute(StrEnum):
    DESCRIPTION = "description"
    TAGS = "tags"
    OWNERS = "owners"
    QUALITY = "quality"
    TERMS = "terms"
    DOMAIN = "domain"
    CERTIFICATION = "certification"
    DEPRECATION = "deprecation"
    PROPERTIES = "properties"
    CONFIRMATION = "confirmation"
    SUGGESTED_OWNERS = "suggested_owners"


@dataclass(frozen=True, slots=True)
class Tag:
    name: str


class OwnerKind(StrEnum):
    USER = "USER"
    GROUP = "GROUP"


@dataclass(frozen=True, slots=True)
class Owner:
    kind: OwnerKind
    name: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}"

    @property
    def urn(self) -> str:
        type_ = "corpuser" if self.kind is OwnerKind.USER else "corpGroup"
        return f"urn:li:{type_}:{escaped(self.name)}"

    @classmethod
    def checked(cls, owners: Iterable["Owner"], at: str) -> list["Owner"]:
        """`at` is the field of the input that holds them."""
        return [
            cls(owner.kind, label(owner.name, ["input", at, index, "name"]))
            for index, owner in enumerate(owners)
        ]

    @classmethod
    def parse(cls, text: str) -> "Owner":
        kind, _, name = text.partition(":")
        return cls(OwnerKind(kind), name)
