"""Works out a table's grants, masks and row filters from the policies that apply to it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from lakegraph.governance.policy_engine import Resource
from lakegraph.governance.ranger.documents import (
    ACCESS,
    MASKING,
    OVERRIDE,
    PUBLIC,
    ROW_FILTERING,
    Item,
    Levels,
    RangerPolicy,
    ServiceDefinition,
)
from lakegraph.governance.ranger.matching import ANY, LEVELS, Fit, is_about, is_any, touches
from lakegraph.governance.ranger.rules import AppliedPolicy, ResourcePolicies
from lakegraph.model.permissions import (
    Grant,
    GrantEffect,
    Mask,
    Permissions,
    Policy,
    PolicyScope,
    Principal,
    RowFilter,
)

# By the lowest of catalog, schema and table that a policy narrows.
_SCOPES = (PolicyScope.GLOBAL, PolicyScope.CATALOG, PolicyScope.SCHEMA, PolicyScope.SOME_TABLES)


class TablePermissions:
    def __init__(self, rules: ResourcePolicies, table: Resource, columns: Sequence[str]) -> None:
        self._definition = rules.definition
        self._table = table
        self._columns = list(dict.fromkeys(columns))
        parts = [table, *((*table, column) for column in (ANY, *self._columns))]
        self._applying = {part: list(rules.applying_to(part)) for part in parts}

    def all(self) -> Permissions:
        masks = [mask for column in self._columns for mask in self._masks(column)]
        return Permissions(self._grants(), masks, list(self._row_filters()))

    def _grants(self) -> list[Grant]:
        by_policy: dict[tuple[int, str | None], dict[Resource, AppliedPolicy]] = defaultdict(dict)
        for part, applying in self._applying.items():
            for applied in sorted(applying, key=lambda applied: applied.fit):
                if applied.policy.policy_type == ACCESS:
                    by_policy[applied.policy.id, applied.tag][part] = applied
        grants = [grant for parts in by_policy.values() for grant in self._grants_of(parts)]
        narrowest_first = list(PolicyScope)
        return sorted(grants, key=lambda grant: narrowest_first.index(grant.policy.scope))

    def _grants_of(self, parts: Mapping[Resource, AppliedPolicy]) -> Iterator[Grant]:
        first = next(iter(parts.values()))
        policy = self._described(first)
        for effect, item in _access_items(first.policy):
            privileges = _privileges(item, self._definition)
            for principal in item.principals if privileges else ():
                fits = {part: applied.fit_for(principal, part) for part, applied in parts.items()}
                for fit in (Fit.YES, Fit.MAYBE):
                    reached = {part for part in fits if fits[part] is fit}
                    columns = [each for each in self._columns if (*self._table, each) in reached]
                    is_all = (*self._table, ANY) in reached and columns == self._columns
                    if is_all or columns or self._table in reached:
                        is_conditional = _is_conditional(first.policy, item, fit)
                        named = None if is_all else columns
                        yield Grant(policy, principal, is_conditional, effect, privileges, named)

    def _masks(self, column: str) -> Iterator[Mask]:
        for policy, item, principal, is_conditional in self._tried((*self._table, column), MASKING):
            if kind := self._definition.own(item.data_mask_info.data_mask_type):
                expression = item.data_mask_info.value_expr or None
                yield Mask(policy, principal, is_conditional, column, kind, expression)

    def _row_filters(self) -> Iterator[RowFilter]:
        for policy, item, principal, is_conditional in self._tried(self._table, ROW_FILTERING):
            expression = item.row_filter_info.filter_expr or None
            yield RowFilter(policy, principal, is_conditional, expression)

    def _tried(self, part: Resource, kind: int) -> Iterator[tuple[Policy, Item, Principal, bool]]:
        applying = (each for each in self._applying[part] if each.policy.policy_type == kind)
        for applied in _in_order_tried(applying):
            ranger, is_mask = applied.policy, kind == MASKING
            items = ranger.data_mask_policy_items if is_mask else ranger.row_filter_policy_items
            for item in items:
                is_read = "select" in self._definition.implied(item.types)
                for principal in item.principals if is_read else ():
                    if fit := applied.fit_for(principal, part):
                        is_conditional = _is_conditional(ranger, item, fit)
                        yield self._described(applied), item, principal, is_conditional

    def _described(self, applied: AppliedPolicy) -> Policy:
        policy = applied.policy
        scope = PolicyScope.TAG if applied.tag else _scope(policy.all_resources, self._table)
        is_override = policy.policy_priority == OVERRIDE
        return Policy(str(policy.id), policy.name, scope, is_override, applied.tag)


def _scope(resources: Sequence[Levels], table: Resource) -> PolicyScope:
    if all(is_about(levels, table) for levels in resources):
        return PolicyScope.TABLE

    def narrowed_at(levels: Levels) -> int:
        depths = range(1, min(len(levels), len(table)) + 1)
        return max((depth for depth in depths if not is_any(levels[LEVELS[depth - 1]])), default=0)

    applying_to = (each for each in resources if len(each) >= len(table) and touches(each, table))
    return _SCOPES[min(map(narrowed_at, applying_to))]


def _access_items(policy: RangerPolicy) -> Iterator[tuple[GrantEffect, Item]]:
    denied, spared = policy.deny_policy_items, policy.deny_exceptions
    if policy.is_deny_all_else:
        # Ranger lets such a policy have no deny items of its own.
        denied = (Item().for_only([PUBLIC]).with_types(["all"]),)
        spared = policy.policy_items
        if policy.allow_exceptions:
            # Those whom the exceptions name are denied after all, so being spared is conditional.
            spared = tuple(item.updated(conditions=policy.allow_exceptions) for item in spared)
    yield from ((GrantEffect.ALLOW, item) for item in policy.policy_items)
    yield from ((GrantEffect.ALLOW_EXCEPTION, item) for item in policy.allow_exceptions)
    yield from ((GrantEffect.DENY, item) for item in denied)
    yield from ((GrantEffect.DENY_EXCEPTION, item) for item in spared)


def _privileges(item: Item, definition: ServiceDefinition) -> list[str]:
    """Name an item's privileges. `all` is kept, and a category such as `_READ` is expanded."""
    names: list[str] = []
    for name in filter(None, map(definition.own, item.types)):
        names += sorted(definition.implied([name]) - {name}) if name.startswith("_") else [name]
    return [name.upper() for name in dict.fromkeys(names)]


def _is_conditional(policy: RangerPolicy, item: Item, fit: Fit) -> bool:
    return policy.is_conditional or bool(item.conditions) or fit is Fit.MAYBE


def _in_order_tried(applying: Iterable[AppliedPolicy]) -> list[AppliedPolicy]:
    """Sort as Ranger evaluates: overrides, then tags from the nearest one, then the rest."""
    found = sorted(
        applying,
        key=lambda it: (not it.tag, it.is_from_above, -it.policy.policy_priority, it.policy.name),
    )
    ranked: dict[tuple[int, str | None], tuple[int, AppliedPolicy]] = {}
    ceiling = OVERRIDE
    for applied in found:
        priority = applied.policy.policy_priority
        if applied.tag:
            priority = ceiling = min(priority, ceiling)
        ranked.setdefault((applied.policy.id, applied.tag), (-priority, applied))
    return [applied for _, applied in sorted(ranked.values(), key=lambda pair: pair[0])]
