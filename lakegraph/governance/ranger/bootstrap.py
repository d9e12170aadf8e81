"""Brings Ranger to the reserved schemas' policies from any earlier state."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from lakegraph.connectors.ranger_settings import RangerSettings
from lakegraph.governance.policy_engine import Reservations, Resource
from lakegraph.governance.ranger.denials import Denials
from lakegraph.governance.ranger.matching import padded
from lakegraph.governance.ranger.policy_store import PolicyStore
from lakegraph.governance.ranger.reserved_policies import LABEL, reserved_policies
from lakegraph.governance.ranger.rules import Rules
from lakegraph.governance.ranger.wire import RangerPolicy, ServicePolicies, ServiceTags, Wire
from lakegraph.model.errors import BadInput, Conflict
from lakegraph.model.paths import qualified_name


class Step(NamedTuple):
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


class Bootstrap:
    def __init__(
        self, store: PolicyStore, tags: Callable[[], ServiceTags], settings: RangerSettings
    ) -> None:
        self._store = store
        self._tags = tags
        self._settings = settings

    def run(self, reservations: Reservations, *, dry_run: bool) -> list[str]:
        unzoned = list(reserved_policies(reservations, self._settings))
        service, existing = self._store.everything()
        # Within a zone, only its own policies count.
        wanted = [
            policy.but(zone_name=zone)
            for policy in unzoned
            for zone in sorted(self._zones(service, policy))
        ]
        replaced = self._settings.replaced_policies
        own = [p for p in existing if LABEL in p.policy_labels or p.name in replaced]
        own_ids = {policy.id for policy in own}
        others = [policy for policy in existing if policy.id not in own_ids]
        obstacles = [
            *(line for policy in wanted for line in _clashes(policy, others)),
            *(line for policy in unzoned for line in self._denials(service, policy, own_ids)),
        ]
        if obstacles:
            raise Conflict(" ".join(["Nothing was changed.", *dict.fromkeys(obstacles)]))
        steps = _steps(wanted, own)
        for step in () if dry_run else steps:
            self._take(step)
        return [str(step) for step in steps]

    def _zones(self, service: ServicePolicies, policy: RangerPolicy) -> set[str]:
        return {z for s in _schemas(policy) for z in Rules(service, self._tags, s).zones_in(s)}

    def _denials(
        self, service: ServicePolicies, policy: RangerPolicy, own_ids: Collection[int]
    ) -> Iterator[str]:
        for schema in _schemas(policy):
            rules = Rules(service, self._tags, schema)
            for who in (who for item in policy.policy_items for who in item.principals):
                denials = Denials(rules, who, self._store.memberships)
                for other, how in denials.against(policy, "select", padded(schema)):
                    if other.id not in own_ids:
                        name = qualified_name(schema)
                        yield f"{who.name} must read {name}, but policy {other.id} {how}."

    def _take(self, step: Step) -> None:
        old, new = step
        try:
            if old and new:
                saved = self._store.replace(new.but(id=old.id))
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
    return is_namesake or (old.is_enabled and old.is_twin_of(new))


def _clashes(new: RangerPolicy, others: Sequence[RangerPolicy]) -> Iterator[str]:
    for other in others:
        if _collides(other, new):
            shared = "name" if other.name == new.name else "resources"
            yield (
                f"Ranger's {_named(other)} has the {shared} that {new.name!r} needs. "
                "Remove it, or name it in `replaced_policies` to have it taken over."
            )


def _steps(wanted: Sequence[RangerPolicy], own: Sequence[RangerPolicy]) -> list[Step]:
    """Removals come last, so that no schema is left bare, but for those in a new policy's way."""
    heirs: dict[int, RangerPolicy] = {}
    first, last = [], []
    # Of two that one policy could take over, the one that is enforced stays.
    for old in sorted(own, key=lambda policy: not policy.is_enabled):
        places = [index for index, new in enumerate(wanted) if _collides(old, new)]
        if not places:
            last.append(Step(old, None))
        elif (
            len(places) > 1
            or places[0] in heirs
            or old.policy_type != wanted[places[0]].policy_type
        ):
            first.append(Step(old, None))
        else:
            heirs[places[0]] = old
    writes = [
        Step(heirs.get(index), new)
        for index, new in enumerate(wanted)
        if index not in heirs or not _is_same(heirs[index], new)
    ]
    return [*first, *writes, *last]


def _is_same(found: RangerPolicy, wanted: RangerPolicy) -> bool:
    """Apart from what Ranger adds: ids, versions, times and defaults."""
    return _said(found.but(id=0, version=0)) == _said(wanted)


def _said(value: object) -> object:
    if isinstance(value, Wire):
        return {key: _said(getattr(value, key)) for key in type(value).model_fields}
    if isinstance(value, dict):
        return {key: _said(each) for key, each in value.items()}
    return sorted(map(_said, value), key=repr) if isinstance(value, tuple) else value
