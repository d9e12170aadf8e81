"""The interface to a policy engine such as Ranger. Every call blocks, and raises if it fails."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from lakegraph.model.errors import LakegraphError
from lakegraph.model.health import ProbeResult
from lakegraph.model.paths import TablePath
from lakegraph.model.permissions import Permissions, Principal, Privilege

# A catalog, then maybe a schema, a table and a column, by the engine's own names.
Resource: TypeAlias = tuple[str, ...]


class Tagging(NamedTuple):
    """A tag on a resource."""

    # In lower case.
    resource: Resource
    tag: str


class Reservations(NamedTuple):
    """The reserved schemas, each as `(catalog, schema)`, or as `(schema,)` for every catalog."""

    system_schemas: Collection[Resource]
    internal_schemas: Collection[Resource]
    # The users who need the internal schemas, besides those that the settings name.
    service_users: Collection[str]


class PolicyEngine(Protocol):
    def permissions(self, table: TablePath, columns: Sequence[str]) -> Permissions:
        """Return a table's grants, masks and row filters, naming only the given columns."""

    def principals(self, user: str) -> set[Principal]:
        """Return the user, with every group and role that the policy engine knows them to have."""

    def grant(
        self,
        resource: Resource,
        to: Principal,
        privileges: Collection[Privilege],
        columns: Sequence[str] | None = None,
    ) -> bool:
        """Grant on a catalog, schema or table and everything in it, or on some columns of a table.

        Returns whether anything changed. A name that would act as a pattern raises `BadInput`.
        """

    def grant_history(self, table: Resource, to: Principal, *, is_whole: bool) -> bool:
        """Allow reading a Delta or Iceberg table's log, unless a policy denies that.

        Without `is_whole`, it covers only the columns that a history shows. Returns whether
        anything changed.
        """

    def revoke(self, resource: Resource, of: Principal, privileges: Collection[Privilege]) -> bool:
        """Revoke from the policies that cover only this resource, its columns or its log."""

    def taggings(self, tags: Collection[str]) -> set[Tagging]:
        """Find the resources that have these tags. Each tag keeps the spelling given here."""

    def change_tags(
        self, added: Collection[Tagging], removed: Collection[Tagging]
    ) -> Mapping[Tagging, LakegraphError]:
        """Add and remove tags, leaving all others. Returns the error of each change that failed."""

    def bootstrap(self, reservations: Reservations, *, dry_run: bool = False) -> list[str]:
        """Write the reserved schemas' policies. Returns a line for each policy that changed."""

    def probe(self) -> ProbeResult: ...

    def close(self) -> None: ...
