"""The caller: the user on whose behalf a request or a scheduled task runs."""

import hashlib
import json
from dataclasses import dataclass, field
from enum import StrEnum

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.work import Work

DEFAULT_WORKSPACE = "default"


class Role(StrEnum):
    """A role that the gateway itself acts on. A platform admin has all the others too."""

    STEWARD = "steward"
    INGESTER = "ingester"
    PLATFORM_ADMIN = "platform_admin"


@dataclass(frozen=True, slots=True)
class Caller:
    """An authenticated user, with their workspace, roles, groups and token."""

    username: str
    workspace: str = DEFAULT_WORKSPACE
    issuer: str = ""
    roles: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    token: str = field(default="", repr=False, compare=False)
    # The token's expiry, in seconds since 1970.
    token_expires_at: float = field(default=0, compare=False)
    # True when a schedule acts for the user. There is then no token, so the engine is asked to
    # impersonate them.
    is_absent: bool = False
    work: Work | None = field(default=None, repr=False, compare=False)

    def has(self, role: Role) -> bool:
        return role in self.roles or Role.PLATFORM_ADMIN in self.roles

    @property
    def as_owners(self) -> set[Owner]:
        """The owners that stand for this caller: their user, and each of their groups."""
        groups = (Owner(OwnerKind.GROUP, group) for group in self.groups)
        return {Owner(OwnerKind.USER, self.username), *groups}

    @property
    def person(self) -> str:
        """A short key that identifies this user in this workspace."""
        return _digest(self.workspace, self.issuer, self.username)

    @property
    def standing(self) -> str:
        """A key like `person` that also covers the roles and groups, which engines decide by."""
        return _digest(self.person, self.roles, self.groups)


def _digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=20).hexdigest()
