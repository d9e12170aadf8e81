"""Who is asking."""

from dataclasses import dataclass, field
from enum import StrEnum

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
