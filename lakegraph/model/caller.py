"""Who is asking."""

import hashlib
import json
from dataclasses import dataclass, field
from enum import StrEnum

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.work import Work

DEFAULT_WORKSPACE = "default"


class Role(StrEnum):
    STEWARD = "steward"
    INGESTER = "ingester"
    PLATFORM_ADMIN = "platform_admin"


@dataclass(frozen=True, slots=True)
class Caller:
    username: str
    workspace: str = DEFAULT_WORKSPACE
    issuer: str = ""
    roles: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    token: str = field(default="", repr=False, compare=False)
    # In seconds since 1970.
    token_expires_at: float = field(default=0, compare=False)
    # A schedule acts for them: there is no token, and the engine is asked to impersonate.
    is_absent: bool = False
    work: Work | None = field(default=None, repr=False, compare=False)

    def has(self, role: Role) -> bool:
        return role in self.roles or Role.PLATFORM_ADMIN in self.roles

    @property
    def as_owners(self) -> set[Owner]:
        groups = (Owner(OwnerKind.GROUP, group) for group in self.groups)
        return {Owner(OwnerKind.USER, self.username), *groups}

    @property
    def person(self) -> str:
        """A short key for what is theirs alone in this workspace."""
        return _digest(self.workspace, self.issuer, self.username)

    @property
    def standing(self) -> str:
        """The same, and different whenever an engine might answer them differently."""
        return _digest(self.person, self.roles, self.groups)


def _digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=20).hexdigest()
