"""Ranger's JSON documents. A field that is unknown here is written back as it was read."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_camel

from lakegraph.model.permissions import Principal, PrincipalKind

ACCESS, MASKING, ROW_FILTERING = 0, 1, 2
OVERRIDE = 1
PUBLIC = Principal(PrincipalKind.GROUP, "public")
EVERYONE = frozenset({PUBLIC, Principal(PrincipalKind.USER, "{USER}")})
_FIELDS = {PrincipalKind.USER: "users", PrincipalKind.GROUP: "groups", PrincipalKind.ROLE: "roles"}


class RangerModel(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, extra="allow", frozen=True
    )

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, sent: object) -> object:
        if isinstance(sent, dict):
            return {key: value for key, value in sent.items() if value is not None}
        return sent

    def updated(self, **changes: object) -> Self:
        return self.model_copy(update=changes)

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_unset=True, mode="json")


class Values(RangerModel):
    values: tuple[str, ...] = ()
    is_excludes: bool = False
    is_recursive: bool = False


# By "catalog", "schema", "table" and "column", or by the names of another hierarchy.
Levels: TypeAlias = Mapping[str, Values]


class Access(RangerModel):
    type: str
    is_allowed: bool = True


class MaskInfo(RangerModel):
    data_mask_type: str = ""
    value_expr: str = ""


class FilterInfo(RangerModel):
    filter_expr: str = ""


class Item(RangerModel):
    accesses: tuple[Access, ...] = ()
    users: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    roles: tuple[str, ...] = ()
    conditions: tuple[Any, ...] = ()
    delegate_admin: bool = False
    data_mask_info: MaskInfo = MaskInfo()
    row_filter_info: FilterInfo = FilterInfo()

    @property
    def principals(self) -> list[Principal]:
        return [Principal(kind, n) for kind, key in _FIELDS.items() for n in getattr(self, key)]

    @property
    def types(self) -> list[str]:
        return [access.type for access in self.accesses if access.is_allowed]

    def for_only(self, principals: Iterable[Principal]) -> Self:
        kept = list(principals)
        names = {key: [n for k, n in kept if k is kind] for kind, key in _FIELDS.items()}
        return self.updated(**{key: tuple(each) for key, each in names.items()})

    def with_types(self, types: Iterable[str]) -> Self:
        known = {access.type: access for access in self.accesses if access.is_allowed}
        accesses = (known.get(each) or Access(type=each, is_allowed=True) for each in types)
        return self.updated(accesses=tuple(accesses))


class RangerPolicy(RangerModel):
    id: int = 0
    version: int = 0
    service: str = ""
    name: str
    description: str = ""
    policy_type: int = ACCESS
    policy_priority: int = 0
    zone_name: str = ""
    is_enabled: bool = True
    is_audit_enabled: bool = True
    is_deny_all_else: bool = False
    policy_labels: tuple[str, ...] = ()
    resources: Levels = {}
    additional_resources: tuple[Levels, ...] = ()
    conditions: tuple[Any, ...] = ()
    validity_schedules: tuple[Any, ...] = ()
    policy_items: tuple[Item, ...] = ()
    allow_exceptions: tuple[Item, ...] = ()
    deny_policy_items: tuple[Item, ...] = ()
    deny_exceptions: tuple[Item, ...] = ()
    data_mask_policy_items: tuple[Item, ...] = ()
    row_filter_policy_items: tuple[Item, ...] = ()

    @property
    def all_resources(self) -> tuple[Levels, ...]:
        return (self.resources, *self.additional_resources)

    @property
    def is_conditional(self) -> bool:
        return bool(self.conditions or self.validity_schedules)

    def has_signature_of(self, plain: "RangerPolicy") -> bool:
        """Whether Ranger refuses to enable both. `plain` has one resource and no condition."""
        is_plain = not (self.is_conditional or self.additional_resources)
        return is_plain and self._signature() == plain._signature()

    def _signature(self) -> object:
        levels = {
            level: (sorted(each.values), each.is_excludes, each.is_recursive)
            for level, each in self.resources.items()
        }
        return self.policy_type, self.policy_priority, self.zone_name, levels


class AccessType(RangerModel):
    name: str
    implied_grants: tuple[str, ...] = ()


class ServiceDefinition(RangerModel):
    name: str
    access_types: tuple[AccessType, ...]
    # Such as `_READ`, for a whole category.
    marker_access_types: tuple[AccessType, ...] = ()

    def own(self, type: str) -> str | None:
        """Strip the service from a tag policy's `trino:select`. Another service's type is None."""
        service, _, name = type.rpartition(":")
        return name if service in ("", self.name) else None

    def implied(self, types: Iterable[str]) -> set[str]:
        """Return these access types, and all that they imply."""
        named = {name for each in types if (name := self.own(each))}
        known = (*self.access_types, *self.marker_access_types)
        return named.union(*(each.implied_grants for each in known if each.name in named))


class Zone(RangerModel):
    resources: tuple[Mapping[str, tuple[str, ...]], ...] = ()
    policies: tuple[RangerPolicy, ...] = ()
    contains_associated_tag_service: bool = False

    @property
    def all_resources(self) -> list[Levels]:
        return [{level: Values(values=each[level]) for level in each} for each in self.resources]


class TagPolicies(RangerModel):
    policies: tuple[RangerPolicy, ...] = ()


class ServicePolicies(RangerModel):
    """The policies that Ranger sends to the engine. Outside zones, disabled ones are missing."""

    policy_version: int = -1
    service_def: ServiceDefinition
    policies: tuple[RangerPolicy, ...] = ()
    tag_policies: TagPolicies = TagPolicies()
    security_zones: Mapping[str, Zone] = {}

    @property
    def resource_policies(self) -> list[RangerPolicy]:
        zoned = (policy for zone in self.security_zones.values() for policy in zone.policies)
        return [*self.policies, *zoned]


class Tag(RangerModel):
    guid: str = ""
    type: str
    validity_periods: tuple[Any, ...] = ()


class TaggedResource(RangerModel):
    id: int
    guid: str = ""
    resource_elements: Levels = {}


class TagLink(RangerModel):
    id: int
    tag_id: int
    resource_id: int


class LinkPage(RangerModel):
    list: tuple[TagLink, ...] = ()


class ServiceTags(RangerModel):
    """The tags that Ranger sends to the engine. They lack guids, so they cannot be written back."""

    service_name: str
    tag_version: int = -1
    tags: Mapping[int, Tag] = {}
    service_resources: tuple[TaggedResource, ...] = ()
    resource_to_tag_ids: Mapping[int, tuple[int, ...]] = {}

    def pairs(self) -> Iterator[tuple[TaggedResource, Tag]]:
        for resource in self.service_resources:
            for tag_id in self.resource_to_tag_ids.get(resource.id, ()):
                if tag := self.tags.get(tag_id):
                    yield resource, tag


class User(RangerModel):
    group_name_list: tuple[str, ...] = ()
