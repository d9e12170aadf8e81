"""The small values that entities hold, and the names that the API takes."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self, TypeAlias

from lakegraph.client.transport import Json

Direction: TypeAlias = Literal["upstream", "downstream", "both"]
Change: TypeAlias = Literal["drop", "rename", "retype", "logic"]
# One name, or several.
Names: TypeAlias = str | Iterable[str]


@dataclass(frozen=True)
class Owner:
    """A user or a group. As text, a group is `@name`."""

    name: str
    kind: Literal["USER", "GROUP"] = "USER"

    @classmethod
    def of(cls, owner: "str | Self") -> Self:
        """Read `ann` as a user, and `@sales` as a group."""
        if not isinstance(owner, str):
            return owner
        return cls(owner[1:], "GROUP") if owner.startswith("@") else cls(owner)

    def __str__(self) -> str:
        return f"@{self.name}" if self.kind == "GROUP" else self.name

    @property
    def as_filter(self) -> str:
        return f"{self.kind}:{self.name}"


@dataclass(frozen=True)
class Certification:
    actor: str
    at: datetime
    note: str | None
    # The table has since been rebuilt with other columns.
    needs_review: bool

    @classmethod
    def read(cls, found: Json) -> Self:
        at = datetime.fromisoformat(found["at"])
        return cls(found["actor"], at, found["note"], found["needsReview"])


@dataclass(frozen=True)
class Deprecation:
    actor: str
    at: datetime
    note: str | None
    removal_at: datetime | None
    # The qualified name of what to use instead.
    replacement: str | None

    @classmethod
    def read(cls, found: Json) -> Self:
        return cls(
            found["actor"],
            datetime.fromisoformat(found["at"]),
            found["note"],
            found["removalAt"] and datetime.fromisoformat(found["removalAt"]),
            found["replacement"] and found["replacement"]["qualifiedName"],
        )


def ref_of(name: str) -> dict[str, str]:
    """Build the `Ref` for a URN or a name."""
    return {"urn" if name.startswith("urn:li:") else "name": name}


def kind_text(kind: str) -> str:
    """Spell an entity's kind for people, as in `job` for DATA_JOB."""
    return kind.lower().removeprefix("data_").replace("_", " ")


def label_of(name: str, qualified_name: str, platform: str) -> str:
    """Name an entity. A chart or dashboard gets its title too, since its name is often an id."""
    if qualified_name.rstrip('"').lower().endswith(name.lower()):
        return f"{qualified_name} ({platform})"
    return f'"{name}" ({platform}, {qualified_name})'


def listed(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def owner_filter(owner: "str | Owner") -> str:
    """Spell an owner as the search filter does. A bare name matches a user or a group."""
    is_bare = isinstance(owner, str) and not owner.startswith("@")
    return str(owner) if is_bare else Owner.of(owner).as_filter
