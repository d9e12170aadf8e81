"""What governance asks of a policy engine. Every call blocks, and every failure is an error."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from lakegraph.model.errors import LakegraphError
from lakegraph.model.findings import ProbeResult
from lakegraph.model.paths import TablePath
from lakegraph.model.permissions import Permissions, Principal, Privilege

# A catalog, then maybe a schema, a table and a column, by the engine's own names.
Resource: TypeAlias = tuple[str, ...]


class Tagging(NamedTuple):
    # In lower case.
    resource: Resource
    tag: str


class Reservations(NamedTuple):
    """Each schema is `(schema,)` for every catalog, or `(catalog, schema)`."""

    system_schemas: Collection[Resource]
    internal_schemas: Collection[Resource]
    # Those who still need the internal schemas, besides the ones that the settings name.
    service_users: Collection[str]


class PolicyEngine(Protocol):
    def permissions(self, table: TablePath, columns: Sequence[str]) -> Permissions:
        """Of all columns, it speaks only of these."""

    def principals(self, user: str) -> set[Principal]:
        """All that a policy can call this user, as far as the policy engine knows."""

    def grant(
        self,
        resource: Resource,
        to: Principal,
        privileges: Collection[Privilege],
        columns: Sequence[str] | None = None,
    ) -> bool:
        """On a catalog, schema or table and all below it, or on some of a table's columns.

        Answers whether anything changed. A name that would mean more than itself is BadInput.
        """

    def grant_history(self, table: Resource, to: Principal, *, is_whole: bool) -> bool:
        """Allows reading a Delta or Iceberg table's log, unless a policy denies that.

        Without `is_whole`, it covers only what a history shows. Answers whether anything changed.
        """

    def revoke(self, resource: Resource, of: Principal, privileges: Collection[Privilege]) -> bool:
        """From the policies that are about this resource alone, its columns or its log."""

    def taggings(self, tags: Collection[str]) -> set[Tagging]:
        """Where it has these tags, each spelt as given."""

    def change_tags(
        self, added: Collection[Tagging], removed: Collection[Tagging]
    ) -> Mapping[Tagging, LakegraphError]:
        """Leaves every other tag as it is. Answers those that failed alone."""

    def bootstrap(self, reservations: Reservations, *, dry_run: bool = False) -> list[str]:
        """Answers a line for each policy that it made, changed or removed."""

    def probe(self) -> ProbeResult: ...

    def close(self) -> None: ...
