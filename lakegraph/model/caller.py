"""Who is asking."""

from dataclasses import dataclass, field
from enum import StrEnum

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

    def has(self, role: Role) -> bool:
        return role in self.roles or Role.PLATFORM_ADMIN in self.roles
