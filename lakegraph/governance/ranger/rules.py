"""Finds the policies in force that apply to a resource, by its name, its tags and its zone."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lakegraph.governance.policy_engine import Resource
from lakegraph.governance.ranger.documents import (
    ACCESS,
    EVERYONE,
    Item,
    Levels,
    RangerPolicy,
    ServicePolicies,
    ServiceTags,
)
from lakegraph.governance.ranger.matching import Fit, covers, touches
from lakegraph.model.permissions import Principal, PrincipalKind

UNZONED = ""


class AppliedPolicy(NamedTuple):
    """A policy that applies to a resource, directly or through a tag."""

    policy: RangerPolicy
    fit: Fit
    tag: str | None = None
    # The tag is on something that holds the resource.
    is_from_above: bool = False

    def fit_for(self, principal: Principal, resource: Resource) -> Fit:
        """Return the fit for one principal, which decides `{USER}` in a resource value."""
        is_one_user = principal.kind is PrincipalKind.USER and principal not in EVERYONE
        if self.fit is Fit.MAYBE and is_one_user and not self.tag:
            return _best_fit(self.policy.all_resources, resource, principal.name)
        return self.fit


class ResourcePolicies:
    """The policies, tags and zones that concern one resource and its contents."""

    def __init__(
        self, service: ServicePolicies, tags: Callable[[], ServiceTags], within: Resource
    ) -> None:
        self.definition = service.service_def
        self._service = service
        self._policies = [
            policy
            for policy in service.resource_policies
            if policy.is_enabled and any(touches(each, within) for each in policy.all_resources)
        ]
        self._tag_policies = [each for each in service.tag_policies.policies if each.is_enabled]
        self._tags = [
            (resource.resource_elements, tag)
            for resource, tag in (tags().pairs() if self._tag_policies else ())
            if touches(resource.resource_elements, within)
        ]
        self._zones = [
            (name, levels)
            for name, zone in service.security_zones.items()
            for levels in zone.all_resources
            if touches(levels, within)
        ]

    def zone_of(self, resource: Resource) -> str:
        holders = (name for name, each in self._zones if covers(each, resource, downwards=True))
        return next(holders, UNZONED)

    def zones_in(self, resource: Resource) -> set[str]:
        """Return each zone that governs any part of a resource."""
        return {self.zone_of(resource), *(n for n, each in self._zones if touches(each, resource))}

    def applying_to(self, resource: Resource) -> Iterator[AppliedPolicy]:
        zone = self.zone_of(resource)
        yield from self._by_tag(resource, zone)
        for policy in self._policies:
            if policy.zone_name == zone and (fit := _best_fit(policy.all_resources, resource)):
                yield AppliedPolicy(policy, fit)

    def _by_tag(self, resource: Resource, zone: str) -> Iterator[AppliedPolicy]:
        if zone and not self._service.security_zones[zone].contains_associated_tag_service:
            zone = UNZONED
        for levels, tag in self._tags:
            fit = covers(levels, resource, downwards=True)
            if tag.validity_periods:
                fit = min(fit, Fit.MAYBE)
            for policy in self._tag_policies if fit else ():
                # Tags are matched whole, and by case.
                named = (each["tag"].values for each in policy.all_resources if "tag" in each)
                if policy.zone_name == zone and any(tag.type in values for values in named):
                    yield AppliedPolicy(policy, fit, tag.type, len(levels) < len(resource))


def _best_fit(resources: Iterable[Levels], resource: Resource, user: str | None = None) -> Fit:
    return max(covers(levels, resource, user=user) for levels in resources)


@dataclass(eq=False)
class Denials:
    """Finds the policies that would cancel an allow for one principal.

    A denial that holds only under conditions does not count, since the allow still has an effect.
    """

    _rules: ResourcePolicies
    _principal: Principal
    _look_up: Callable[[str], set[Principal]]

    def against(
        self, allowing: RangerPolicy, access: str, resource: Resource
    ) -> Iterator[tuple[RangerPolicy, str]]:
        """Yield each policy that overrides `allowing` on the whole resource, and how it does."""
        for applied in self._rules.applying_to(resource):
            policy = applied.policy
            if (
                policy.policy_type == ACCESS
                and policy.policy_priority >= allowing.policy_priority
                and not policy.is_conditional
                and applied.fit_for(self._principal, resource) is Fit.YES
                and (how := self.of(policy, access, is_joined=policy.has_signature_of(allowing)))
            ):
                yield policy, how

    def of(self, policy: RangerPolicy, access: str, *, is_joined: bool) -> str | None:
        """Say how a policy denies an access. `is_joined` marks the one that the allow joins."""
        is_denied = self._always(policy.deny_policy_items, access)
        if is_denied and not self._ever(policy.deny_exceptions, access):
            return "denies it"
        if not (is_joined or policy.is_deny_all_else):
            return None
        if self._always(policy.allow_exceptions, access):
            return "excludes it from what it allows"
        if not (is_joined or self._ever(policy.policy_items, access)):
            return "denies all that it does not allow itself"
        return None

    def _always(self, items: Iterable[Item], access: str) -> bool:
        return self._ever((item for item in items if not item.conditions), access)

    def _ever(self, items: Iterable[Item], access: str) -> bool:
        implied = self._rules.definition.implied
        named = {who for item in items if access in implied(item.types) for who in item.principals}
        if self._principal in named or named & EVERYONE:
            return True
        has_members = any(each.kind is not PrincipalKind.USER for each in named)
        return has_members and bool(named & self._memberships)

    @cached_property
    def _memberships(self) -> set[Principal]:
        kind, name = self._principal
        return self._look_up(name) if kind is PrincipalKind.USER else set()
