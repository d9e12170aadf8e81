"""Grants and revokes privileges by editing Ranger's policies.

Ranger's own grant and revoke routes are not used. They split names at commas, pick any one of the
policies on a resource, and their revoke drops an item's conditions.
"""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress

from lakegraph.governance.policy_engine import Resource
from lakegraph.governance.ranger.documents import (
    ACCESS,
    Item,
    RangerPolicy,
    ServiceDefinition,
    ServiceTags,
)
from lakegraph.governance.ranger.matching import (
    ANY,
    HISTORY_TABLES,
    TABLE_DEPTH,
    is_about,
    levels_of,
    literal,
    literal_resource,
    padded,
)
from lakegraph.governance.ranger.policy_store import PolicyStore
from lakegraph.governance.ranger.rules import Denials, ResourcePolicies
from lakegraph.model.errors import BadInput, Conflict
from lakegraph.model.paths import qualified_name
from lakegraph.model.permissions import Principal, Privilege

LABEL = "lakegraph"
# Ranger refuses a name of over 255 characters.
_NAME_CHARACTERS = 200
# In a revoke it takes every right, those unknown here and delegated administration too.
_ALL = Privilege.ALL.lower()


class _Denied(Conflict):
    """A policy would cancel the grant."""


class Grants:
    def __init__(self, store: PolicyStore, tags: Callable[[], ServiceTags]) -> None:
        self._store = store
        self._tags = tags

    def grant(
        self,
        resource: Resource,
        to: Principal,
        privileges: Collection[Privilege],
        columns: Sequence[str] | None,
    ) -> bool:
        resource, accesses = literal_resource(resource, TABLE_DEPTH), _accesses(privileges)
        literal(to.name)
        parts = [(*padded(resource, TABLE_DEPTH), c) for c in _columns(resource, accesses, columns)]
        service = self._store.in_force()
        rules = ResourcePolicies(service, self._tags, resource)
        item = Item().for_only([to]).with_types(accesses)
        wanted = self._new_policy(resource, parts, _one_zone(rules, parts), item)

        denials = Denials(rules, to, self._store.memberships)
        for access in accesses:
            # The engine checks `select` on each column, and the others on the table.
            for part in parts if access == "select" else [padded(resource, TABLE_DEPTH)]:
                for policy, how in denials.against(wanted, access, part):
                    raise _Denied(
                        f"Granting {access.upper()} to {to.name} would have no effect: "
                        f"Ranger's policy {policy.id} {how}."
                    )

        def is_granted(policy: RangerPolicy) -> bool:
            items = (i for i in policy.policy_items if to in i.principals and not i.conditions)
            implied = rules.definition.implied(each for item in items for each in item.types)
            is_barred = any(denials.of(policy, access, is_joined=True) for access in accesses)
            is_as_wanted = policy.is_enabled and policy.has_signature_of(wanted)
            return is_as_wanted and implied >= set(accesses) and not is_barred

        twin = self._twin(wanted, service.resource_policies)
        if twin and is_granted(twin):
            return False
        if twin and _merge_would_harm(twin, to):
            policy_id = twin.id
            stored = self._store.read(policy_id)
            self._store.edit(stored, lambda it: it.updated(policy_items=(*it.policy_items, item)))
        else:
            policy_id = self._store.merge(wanted).id
        if not is_granted(self._store.read(policy_id)):
            raise _not_kept(policy_id)
        return True

    def grant_history(self, table: Resource, to: Principal, *, is_whole: bool) -> bool:
        is_changed = False
        for ending, columns in HISTORY_TABLES.items():
            log = (*table[:-1], table[-1] + ending)
            # Whoever denied the log alone meant the table to be granted without it.
            with suppress(_Denied):
                is_changed |= self.grant(log, to, [Privilege.SELECT], None if is_whole else columns)
        return is_changed

    def revoke(self, resource: Resource, of: Principal, privileges: Collection[Privilege]) -> bool:
        resource, accesses = literal_resource(resource, TABLE_DEPTH), set(_accesses(privileges))
        service = self._store.in_force()

        def revoked(policy: RangerPolicy) -> RangerPolicy:
            is_exact = all(is_about(levels, resource) for levels in policy.all_resources)
            if not is_exact or policy.policy_type != ACCESS:
                return policy
            items = tuple(_without(policy.policy_items, of, accesses, service.service_def))
            if items == policy.policy_items:
                return policy
            if not (items or policy.deny_policy_items):
                # Ranger refuses a policy that has no items and audits nothing.
                policy = policy.updated(is_audit_enabled=True)
            return policy.updated(policy_items=items)

        is_changed = False
        # Disabled ones too, or enabling one would bring the privilege back.
        for listed in [*service.resource_policies, *self._store.disabled()]:
            if revoked(listed) is listed:
                continue
            policy = self._store.read(listed.id)
            if revoked(policy) is policy:
                continue
            # Even an emptied policy stays, since deleting it could lose an edit without a trace.
            self._store.edit(policy, revoked)
            saved = self._store.read(policy.id)
            if revoked(saved) is not saved:
                raise _not_kept(policy.id)
            is_changed = True
        return is_changed

    def _new_policy(
        self, resource: Resource, parts: Sequence[Resource], zone: str, item: Item
    ) -> RangerPolicy:
        # A digest, since the name is shown to those who may not see every column.
        digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:8]
        return RangerPolicy(
            service=self._store.service,
            name=f"{LABEL}: {qualified_name(resource)[:_NAME_CHARACTERS]} ({digest})",
            zone_name=zone,
            is_audit_enabled=True,
            policy_labels=(LABEL,),
            resources=levels_of(zip(*parts, strict=True)),
            policy_items=(item,),
        )

    def _twin(self, wanted: RangerPolicy, known: Sequence[RangerPolicy]) -> RangerPolicy | None:
        twins = [policy for policy in known if policy.has_signature_of(wanted)]
        if enabled := [policy for policy in twins if policy.is_enabled]:
            return enabled[0]
        for policy in twins or self._store.disabled():
            # Once a new policy exists, Ranger would never let this one be enabled again.
            if policy.has_signature_of(wanted):
                raise Conflict(
                    f"Ranger's policy {policy.id} for this resource is disabled. "
                    "Enable or delete it there first."
                )
        return None


def _accesses(privileges: Collection[Privilege]) -> list[str]:
    if not privileges:
        raise BadInput("Name at least one privilege.")
    return sorted({privilege.lower() for privilege in privileges})


def _columns(resource: Resource, accesses: list[str], columns: Sequence[str] | None) -> list[str]:
    if columns is None:
        return [ANY]
    if len(resource) != TABLE_DEPTH or not columns:
        raise BadInput("A grant on columns needs a table, and at least one of its columns.")
    if accesses != ["select"]:
        raise BadInput("Only SELECT can be granted on columns.")
    # The error does not name the column, since not everyone who reads it may see that.
    return sorted({literal(column, "A column's name").lower() for column in columns})


def _one_zone(rules: ResourcePolicies, parts: Sequence[Resource]) -> str:
    zone, *others = {zone for part in parts for zone in rules.zones_in(part)}
    if others:
        raise Conflict(
            "Only part of this is in one of Ranger's security zones, so no one policy covers it. "
            "Grant its parts."
        )
    return zone


def _merge_would_harm(twin: RangerPolicy, principal: Principal) -> bool:
    """Whether Ranger's merge would pool the principal's items, or lift its denies or exceptions."""
    delegated = (item for item in twin.policy_items if item.delegate_admin)
    items = (*delegated, *twin.allow_exceptions, *twin.deny_policy_items, *twin.deny_exceptions)
    return any(principal in item.principals for item in items)


def _without(
    items: Sequence[Item], principal: Principal, accesses: set[str], definition: ServiceDefinition
) -> Iterator[Item]:
    for item in items:
        is_affected = _ALL in accesses or definition.implied(item.types) & accesses
        if principal not in item.principals or not is_affected:
            yield item
            continue
        if others := [each for each in item.principals if each != principal]:
            yield item.for_only(others)
        if _ALL in accesses:
            continue
        spared = {each for each in item.types if not definition.implied([each]) & accesses}
        spelt_out = spared | definition.implied(set(item.types) - spared)
        kept = sorted(each for each in spelt_out if not definition.implied([each]) & accesses)
        if kept or item.delegate_admin:
            yield item.for_only([principal]).with_types(kept)


def _not_kept(policy_id: int) -> Conflict:
    return Conflict(
        f"Ranger took the change, but its policy {policy_id} does not show it. "
        "It may have been edited at the same moment. Try again.",
        retryable=True,
    )
