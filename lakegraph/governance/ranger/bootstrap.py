"""Writes the policies that reserved schemas need into Ranger, from any earlier state."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from lakegraph.connectors.contract import RangerSettings
from lakegraph.governance.policy_engine import Reservations, Resource
from lakegraph.governance.ranger.documents import (
    OVERRIDE,
    PUBLIC,
    Item,
    RangerModel,
    RangerPolicy,
    ServicePolicies,
    ServiceTags,
)
from lakegraph.governance.ranger.matching import ANY, levels_of, literal, literal_resource, padded
from lakegraph.governance.ranger.policy_store import PolicyStore
from lakegraph.governance.ranger.rules import Denials, ResourcePolicies
from lakegraph.model.errors import BadConfig, BadInput, Conflict
from lakegraph.model.paths import qualified_name
from lakegraph.model.permissions import Principal, PrincipalKind

LABEL = "lakegraph-bootstrap"


class PolicyChange(NamedTuple):
    """The creation, update or removal of one policy."""

    old: RangerPolicy | None
    new: RangerPolicy | None

    def __str__(self) -> str:
        if self.old and self.new:
            was = "" if self.old.name == self.new.name else f", which was {self.old.name!r}"
            return f"update {_named(self.new)}{was}"
        if self.new:
            return f"create {_named(self.new)}"
        assert self.old
        return f"remove {_named(self.old)}"


@dataclass(eq=False)
class Bootstrap:
    _store: PolicyStore
    _tags: Callable[[], ServiceTags]
    _settings: RangerSettings

    def run(self, reservations: Reservations, *, dry_run: bool) -> list[str]:
        unzoned = list(reserved_policies(reservations, self._settings))
        service, existing = self._store.everything()
        # Within a zone, only its own policies count.
        wanted = [
            policy.updated(zone_name=zone)
            for policy in unzoned
            for zone in sorted(self._zones(service, policy))
        ]
        replaced = self._settings.replaced_policies
        managed = [p for p in existing if LABEL in p.policy_labels or p.name in replaced]
        managed_ids = {policy.id for policy in managed}
        others = [policy for policy in existing if policy.id not in managed_ids]
        obstacles = [
            *(line for policy in wanted for line in _clashes(policy, others)),
            *(line for policy in unzoned for line in self._denials(service, policy, managed_ids)),
        ]
        if obstacles:
            raise Conflict(" ".join(["Nothing was changed.", *dict.fromkeys(obstacles)]))
        steps = _plan_changes(wanted, managed)
        for step in () if dry_run else steps:
            self._apply(step)
        return [str(step) for step in steps]

    def _zones(self, service: ServicePolicies, policy: RangerPolicy) -> set[str]:
        rules = partial(ResourcePolicies, service, self._tags)
        return {zone for schema in _schemas(policy) for zone in rules(schema).zones_in(schema)}

    def _denials(
        self, service: ServicePolicies, policy: RangerPolicy, managed_ids: Collection[int]
    ) -> Iterator[str]:
        for schema in _schemas(policy):
            rules = ResourcePolicies(service, self._tags, schema)
            for who in (who for item in policy.policy_items for who in item.principals):
                denials = Denials(rules, who, self._store.memberships)
                for other, how in denials.against(policy, "select", padded(schema)):
                    if other.id not in managed_ids:
                        name = qualified_name(schema)
                        yield f"{who.name} must read {name}, but policy {other.id} {how}."

    def _apply(self, step: PolicyChange) -> None:
        old, new = step
        try:
            if old and new:
                saved = self._store.replace(new.updated(id=old.id))
            elif new:
                saved = self._store.create(new)
            elif old:
                self._store.delete(old)
        except BadInput as error:
            raise BadInput(f"Cannot {step} for its service users. {error.message}") from None
        if new and not _is_same(self._store.read(saved.id), new):
            raise Conflict(f"Ranger did not keep {_named(new)} as it was sent.")


def _schemas(policy: RangerPolicy) -> list[Resource]:
    [schema] = policy.resources["schema"].values
    return [(catalog, schema) for catalog in policy.resources["catalog"].values]


def _named(policy: RangerPolicy) -> str:
    zone = f" in the zone {policy.zone_name!r}" if policy.zone_name else ""
    return f"policy {policy.name!r}{zone}"


def _collides(old: RangerPolicy, new: RangerPolicy) -> bool:
    is_namesake = (old.zone_name, old.name) == (new.zone_name, new.name)
    return is_namesake or (old.is_enabled and old.has_signature_of(new))


def _clashes(new: RangerPolicy, others: Sequence[RangerPolicy]) -> Iterator[str]:
    for other in others:
        if _collides(other, new):
            shared = "name" if other.name == new.name else "resources"
            yield (
                f"Ranger's {_named(other)} has the {shared} that {new.name!r} needs. "
                "Remove it, or name it in `replaced_policies` to have it taken over."
            )


def _plan_changes(
    wanted: Sequence[RangerPolicy], managed: Sequence[RangerPolicy]
) -> list[PolicyChange]:
    """Plan the changes. Removals come last, so that no schema is left unprotected meanwhile.

    A policy that is in a new one's way is removed first.
    """
    heirs: dict[int, RangerPolicy] = {}
    first, last = list[PolicyChange](), list[PolicyChange]()
    # Of two that one policy could take over, the one that is enforced stays.
    for old in sorted(managed, key=lambda policy: not policy.is_enabled):
        places = [index for index, new in enumerate(wanted) if _collides(old, new)]
        is_sole = len(places) == 1 and places[0] not in heirs
        if is_sole and old.policy_type == wanted[places[0]].policy_type:
            heirs[places[0]] = old
        else:
            (first if places else last).append(PolicyChange(old, None))
    writes = [
        PolicyChange(heirs.get(index), new)
        for index, new in enumerate(wanted)
        if index not in heirs or not _is_same(heirs[index], new)
    ]
    return [*first, *writes, *last]


def _is_same(found: RangerPolicy, wanted: RangerPolicy) -> bool:
    """Compare two policies, ignoring what Ranger adds: ids, versions, times and defaults."""
    return _comparable(found.updated(id=0, version=0)) == _comparable(wanted)


def _comparable(value: object) -> object:
    if isinstance(value, RangerModel):
        return {key: _comparable(getattr(value, key)) for key in type(value).model_fields}
    if isinstance(value, dict):
        return {key: _comparable(each) for key, each in value.items()}
    return sorted(map(_comparable, value), key=repr) if isinstance(value, tuple) else value


def reserved_policies(
    reservations: Reservations, settings: RangerSettings
) -> Iterator[RangerPolicy]:
    """Yield the wanted policy for each reserved schema name, the internal ones first."""

    def policy(kind: str, schema: str, catalogs: Collection[str]) -> RangerPolicy:
        return RangerPolicy(
            service=settings.service,
            name=f"lakegraph: {kind} schema {schema}",
            description="Kept by Lakegraph's bootstrap, which undoes any edit.",
            is_enabled=True,
            is_audit_enabled=True,
            policy_labels=(LABEL,),
            resources=levels_of([catalogs, [schema], [ANY], [ANY]]),
        )

    names = sorted({*reservations.service_users, *settings.internal_users})
    users = [Principal(PrincipalKind.USER, literal(name)) for name in names]
    public = Item().for_only([PUBLIC])
    allowed = (Item().for_only(users).with_types(["all"]),) if users else ()
    for schema, catalogs in _catalogs_by_schema(reservations.internal_schemas, [ANY]):
        # At equal priority a deny wins, so no other policy can open the schema.
        yield policy("internal", schema, catalogs).updated(
            policy_priority=OVERRIDE,
            policy_items=allowed,
            deny_policy_items=(public.with_types(["all"]),),
            deny_exceptions=allowed,
        )

    if settings.public_catalogs is None and any(len(s) == 1 for s in reservations.system_schemas):
        raise BadConfig(
            "Set Ranger's `public_catalogs` to the catalogs whose system schemas everyone may "
            'read. Everyone then sees those catalogs\' names. It may be [] or ["*"].'
        )
    opened = [c if c == ANY else literal(c).lower() for c in settings.public_catalogs or ()]
    for schema, catalogs in _catalogs_by_schema(reservations.system_schemas, opened):
        reading = public.with_types(["select", "show"])
        yield policy("system", schema, catalogs).updated(policy_items=(reading,))


def _catalogs_by_schema(
    schemas: Collection[Resource], every_catalog: Collection[str]
) -> list[tuple[str, set[str]]]:
    found: dict[str, set[str]] = defaultdict(set)
    for each in schemas:
        *catalog, schema = literal_resource(each, depth=2)
        found[schema].update(catalog or every_catalog)
    return [
        (schema, {ANY} if ANY in catalogs else catalogs)
        for schema, catalogs in sorted(found.items())
        if catalogs
    ]
