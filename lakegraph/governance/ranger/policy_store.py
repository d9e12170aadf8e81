"""Reads and writes a Ranger service's policies, and looks up users' groups and roles."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from lakegraph.governance.ranger.client import RangerClient
from lakegraph.governance.ranger.documents import RangerPolicy, ServicePolicies, User
from lakegraph.model.errors import Conflict, Forbidden
from lakegraph.model.permissions import Principal, PrincipalKind
from lakegraph.runtime.http import HttpError, segment

T = TypeVar("T")

ROUNDS = 3
_API = "/public/v2/api"


class PolicyStore:
    def __init__(self, client: RangerClient) -> None:
        self._client = client
        self._latest: ServicePolicies | None = None
        self.service = client.service

    def in_force(self) -> ServicePolicies:
        """Download all the policies in force. A listing omits those the account may not edit."""
        known = self._latest
        path = f"/plugins/secure/policies/download/{segment(self.service)}"
        version = known.policy_version if known else -1
        self._latest = found = self._client.download(ServicePolicies, path, known, version)
        return found

    def disabled(self) -> list[RangerPolicy]:
        """List the disabled policies outside zones that the account may edit."""
        return [policy for policy in self._listed(isEnabled="false") if not policy.is_enabled]

    def everything(self) -> tuple[ServicePolicies, list[RangerPolicy]]:
        """Return the policies in force, and every resource policy including disabled ones."""
        for _ in range(ROUNDS):
            service, listed = self.in_force(), self._listed()
            if {policy.id for policy in service.policies} <= {policy.id for policy in listed}:
                return service, [*listed, *(p for p in service.resource_policies if p.zone_name)]
            if self.in_force().policy_version == service.policy_version:
                raise Forbidden(
                    "Ranger lists only some policies to the gateway's account. "
                    "Make it an admin of the service."
                )
        raise Conflict("Ranger's policies kept changing. Try again.", retryable=True)

    def read(self, policy_id: int) -> RangerPolicy:
        return self._client.get(RangerPolicy, f"{_API}/policy/{policy_id}")

    def create(self, policy: RangerPolicy) -> RangerPolicy:
        return self._client.call(RangerPolicy, "POST", f"{_API}/policy", body=policy.to_json())

    def merge(self, policy: RangerPolicy) -> RangerPolicy:
        """Have Ranger add the items to the policy with the same resources, or create one."""
        path = f"{_API}/policy/apply"
        return self._client.call(RangerPolicy, "POST", path, body=policy.to_json())

    def replace(self, policy: RangerPolicy) -> RangerPolicy:
        path = f"{_API}/policy/{policy.id}"
        return self._client.call(RangerPolicy, "PUT", path, body=policy.to_json())

    def delete(self, policy: RangerPolicy) -> None:
        self._client.delete(f"{_API}/policy/{policy.id}")

    def edit(self, policy: RangerPolicy, change: Callable[[RangerPolicy], RangerPolicy]) -> None:
        """Apply `change` to a policy that was just read.

        Ranger ignores the version that is sent, but counts its own. If that skips a number, this
        write undid somebody's edit, so the change is made again on that edit, taken from the
        history.
        """
        saved = self.replace(change(policy))
        if saved.version <= policy.version + 1:
            return
        path = f"/plugins/policy/{policy.id}/version/{saved.version - 1}"
        undone = self._get_if_allowed(RangerPolicy, path)
        if undone and self.replace(change(undone)).version <= saved.version + 1:
            return
        raise Conflict(
            f"Policy {policy.id} was edited in Ranger at the same moment, and that edit may be "
            "lost. Check the policy's history there."
        )

    def memberships(self, user: str) -> set[Principal]:
        """Return the groups and roles that Ranger reveals. The engine may know other groups."""
        groups = self._get_if_allowed(User, f"/xusers/users/userName/{segment(user)}") or User()
        roles = self._get_if_allowed(list[str], f"{_API}/roles/user/{segment(user)}") or []
        return {
            *(Principal(PrincipalKind.GROUP, name) for name in groups.group_name_list),
            *(Principal(PrincipalKind.ROLE, name) for name in roles),
        }

    def _get_if_allowed(self, shape: type[T], path: str) -> T | None:
        try:
            return self._client.get(shape, path)
        except (HttpError, Forbidden) as error:
            if error.retryable:
                raise
            return None

    def _listed(self, **filters: str) -> list[RangerPolicy]:
        path = f"{_API}/service/{segment(self.service)}/policy"
        return self._client.paged(partial(self._client.get, list[RangerPolicy], path, **filters))
