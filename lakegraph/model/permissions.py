"""What a policy engine allows on a table, and to whom."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class PrincipalKind(StrEnum):
    USER = "USER"
    GROUP = "GROUP"
    ROLE = "ROLE"


class Principal(NamedTuple):
    kind: PrincipalKind
    name: str


class Privilege(StrEnum):
    """The privileges that the gateway can revoke. `GRANTABLE` lists those it can also grant."""

    SELECT = "SELECT"
    INSERT = "INSERT"
    DELETE = "DELETE"
    CREATE = "CREATE"
    ALTER = "ALTER"
    DROP = "DROP"
    SHOW = "SHOW"
    USE = "USE"
    EXECUTE = "EXECUTE"
    GRANT = "GRANT"
    REVOKE = "REVOKE"
    IMPERSONATE = "IMPERSONATE"
    READ_SYSINFO = "READ_SYSINFO"
    WRITE_SYSINFO = "WRITE_SYSINFO"
    ALL = "ALL"


GRANTABLE = tuple(map(Privilege, ["SELECT", "INSERT", "DELETE", "CREATE", "ALTER", "DROP", "SHOW"]))


class PolicyScope(StrEnum):
    """How much a policy covers. The members are in order, narrowest first."""

    TABLE = "TABLE"
    SOME_TABLES = "SOME_TABLES"
    SCHEMA = "SCHEMA"
    CATALOG = "CATALOG"
    GLOBAL = "GLOBAL"
    TAG = "TAG"


class GrantEffect(StrEnum):
    ALLOW = "ALLOW"
    DENY = "DENY"
    ALLOW_EXCEPTION = "ALLOW_EXCEPTION"
    DENY_EXCEPTION = "DENY_EXCEPTION"


@dataclass(frozen=True, slots=True)
class Policy:
    id: str
    name: str | None
    scope: PolicyScope
    is_override: bool = False
    # For the scope TAG: the tag through which the policy applies.
    tag: str | None = None


@dataclass(frozen=True, slots=True)
class PolicyItem:
    """What a grant, a mask and a row filter share: their policy, and whom they apply to."""

    policy: Policy
    principal: Principal
    # True if it applies only at some times, or under conditions that the policy engine tests.
    is_conditional: bool

    @property
    def is_inherited(self) -> bool:
        return self.policy.scope is not PolicyScope.TABLE


@dataclass(frozen=True, slots=True)
class Grant(PolicyItem):
    effect: GrantEffect
    # The names of the privileges, in upper case.
    privileges: Sequence[str]
    # None means all columns, including later ones. Empty means the table and not its columns.
    columns: Sequence[str] | None


@dataclass(frozen=True, slots=True)
class Mask(PolicyItem):
    column: str
    type: str
    expression: str | None


@dataclass(frozen=True, slots=True)
class RowFilter(PolicyItem):
    expression: str | None


@dataclass(frozen=True, slots=True)
class Permissions:
    """The grants, column masks and row filters that apply to one table."""

    grants: Sequence[Grant]
    # Masks and row filters are in the order in which they are tried. The first that matches a user
    # applies.
    masks: Sequence[Mask]
    row_filters: Sequence[RowFilter]
