"""The caller on whose behalf a request or a scheduled task runs, and that work's state."""

import asyncio
import hashlib
import json
import math
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.errors import BadInput, InputPath
from lakegraph.model.paging import Omissions

DEFAULT_WORKSPACE = "default"
# The start of an API key. No JWT begins so, and a secret scanner can look for it.
KEY_PREFIX = "lgk_"
MAX_NAME_CHARACTERS = 256


@dataclass(eq=False)
class Work:
    """One request's or background run's id, its signal to stop, and its use of the limits."""

    request_id: str
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    stopped: asyncio.Event = field(default_factory=asyncio.Event)
    # What the request's lists have left out because of failures.
    omissions: Omissions = field(default_factory=Omissions)
    reads: int = 0
    searches: int = 0
    walks: int = 0
    walked_nodes: int = 0
    # When the store was last asked whether the work is cancelled, by the monotonic clock.
    checked_at: float = 0
    # When an engine was asked for the oldest listing that the work has used, by the same clock.
    listed_at: float = math.inf


class Role(StrEnum):
    """A role that the gateway itself acts on. A platform admin has all the others too."""

    STEWARD = "steward"
    INGESTER = "ingester"
    PROVISIONER = "provisioner"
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
    is_impersonated: bool = False
    # True if an API key stands for the user, who is then impersonated too.
    is_key: bool = False
    # False for a key that reads as nobody. No engine is asked for it.
    has_engine_user: bool = True
    # False for a request over MCP, whose token must not be passed on to an engine.
    may_forward_token: bool = True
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
    def permissions_key(self) -> str:
        """A key like `person` that also covers the roles and groups, which engines decide by."""
        return _digest(self.person, self.roles, self.groups)


def is_name(value: object) -> bool:
    """Tell whether a value can name a user or a workspace."""
    # An engine would trim the spaces, and so take it for another user.
    return (
        isinstance(value, str)
        and 0 < len(value) <= MAX_NAME_CHARACTERS
        and value.isprintable()
        and value == value.strip()
    )


def checked_name(text: str, at: InputPath) -> str:
    if not is_name(text):
        raise BadInput(
            f"A name must have 1 to {MAX_NAME_CHARACTERS} printable characters, "
            "with no space at either end.",
            at,
        )
    return text


@lru_cache(maxsize=10_000)
def _digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=20).hexdigest()
