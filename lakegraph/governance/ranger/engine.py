"""The implementation of `PolicyEngine` for Apache Ranger."""

import threading
from collections.abc import Collection, Mapping, Sequence

from lakegraph.connectors.contract import RangerSettings
from lakegraph.governance.policy_engine import Reservations, Resource, Tagging
from lakegraph.governance.ranger.bootstrap import Bootstrap
from lakegraph.governance.ranger.client import RangerClient
from lakegraph.governance.ranger.documents import EVERYONE
from lakegraph.governance.ranger.grants import Grants
from lakegraph.governance.ranger.permissions import TablePermissions
from lakegraph.governance.ranger.policy_store import PolicyStore
from lakegraph.governance.ranger.rules import ResourcePolicies
from lakegraph.governance.ranger.tags import Tags
from lakegraph.model.errors import LakegraphError
from lakegraph.model.health import ProbeResult
from lakegraph.model.limits import Limits
from lakegraph.model.paths import TablePath
from lakegraph.model.permissions import Permissions, Principal, PrincipalKind, Privilege


class Ranger:
    def __init__(self, settings: RangerSettings, limits: Limits) -> None:
        self._client = RangerClient(settings, limits)
        self._policies = PolicyStore(self._client)
        self._tags = Tags(self._client)
        self._grants = Grants(self._policies, self._tags.in_force)
        self._bootstrap = Bootstrap(self._policies, self._tags.in_force, settings)
        # Ranger locks nothing, so at least this process never races itself. Reads do not wait.
        self._policy_lock = threading.Lock()
        self._tag_lock = threading.Lock()

    def close(self) -> None:
        self._client.web.close()

    def probe(self) -> ProbeResult:
        """Check that Ranger answers. Its API does not tell its version."""
        self._policies.in_force()
        return ProbeResult()

    def permissions(self, table: TablePath, columns: Sequence[str]) -> Permissions:
        rules = ResourcePolicies(self._policies.in_force(), self._tags.in_force, table)
        return TablePermissions(rules, table, columns).all()

    def principals(self, user: str) -> set[Principal]:
        return {Principal(PrincipalKind.USER, user), *EVERYONE, *self._policies.memberships(user)}

    def grant(
        self,
        resource: Resource,
        to: Principal,
        privileges: Collection[Privilege],
        columns: Sequence[str] | None = None,
    ) -> bool:
        with self._policy_lock:
            return self._grants.grant(resource, to, privileges, columns)

    def grant_history(self, table: Resource, to: Principal, *, is_whole: bool) -> bool:
        with self._policy_lock:
            return self._grants.grant_history(table, to, is_whole=is_whole)

    def revoke(self, resource: Resource, of: Principal, privileges: Collection[Privilege]) -> bool:
        with self._policy_lock:
            return self._grants.revoke(resource, of, privileges)

    def taggings(self, tags: Collection[str]) -> set[Tagging]:
        return self._tags.taggings(tags)

    def change_tags(
        self, added: Collection[Tagging], removed: Collection[Tagging]
    ) -> Mapping[Tagging, LakegraphError]:
        with self._tag_lock:
            return self._tags.change(added, removed)

    def bootstrap(self, reservations: Reservations, *, dry_run: bool = False) -> list[str]:
        with self._policy_lock:
            return self._bootstrap.run(reservations, dry_run=dry_run)
