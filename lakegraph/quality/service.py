"""Reads and saves tables' quality configs."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from lakegraph.access.access import Access
from lakegraph.access.capabilities import refusal
from lakegraph.annotations.targets import stored_name
from lakegraph.annotations.writer import AnnotationWriter
from lakegraph.catalog.previews import MaskedPaths
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.annotations import Attribute
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Column, Table
from lakegraph.model.errors import (
    BadInput,
    Conflict,
    Forbidden,
    NotFound,
    Outcome,
    attempt,
    unwrap,
)
from lakegraph.model.limits import Limits
from lakegraph.model.mappings import dotted
from lakegraph.model.paths import overlap, split_name
from lakegraph.model.quality import (
    ColumnRule,
    NotNullRule,
    QualityConfig,
    QualityDraft,
    QualityRule,
    ReferencesRule,
)
from lakegraph.model.text import label
from lakegraph.model.urn import Ref
from lakegraph.quality.evaluation import require_one_engine
from lakegraph.quality.scheduling import require_schedulable
from lakegraph.quality.stored import Author, AuthoredRule, StoredConfig
from lakegraph.quality.validation import check_tolerance, checked_rule, checked_schedule
from lakegraph.store.annotations import ENTITY_ANNOTATIONS
from lakegraph.store.quality import retire_old_rules
from lakegraph.store.store import Store
from lakegraph.store.tables import quality_configs
from lakegraph.store.transaction import Transaction


class ShownConfig(NamedTuple):
    """A table's config, with only the rules that one caller is shown."""

    enabled: bool
    schedule: str | None
    rules: Sequence[AuthoredRule]
    version: int
    # The names of the rules whose column or other table is gone, and so cannot run.
    stranded: Collection[str]


class CheckedDraft(NamedTuple):
    """A draft that its author may save, with its names spelt as they are stored."""

    table: Table
    draft: QualityDraft
    # The names of the stored rules that it replaces.
    replaced: Collection[str]


@dataclass(eq=False)
class QualityService:
    _store: Store
    _access: Access
    _entity_resolver: EntityResolver
    _masks: MaskedPaths | None
    _limits: Limits

    async def configs(
        self, caller: Caller, tables: Sequence[Table]
    ) -> list[Outcome[QualityConfig]]:
        shown = await self.shown(caller, tables)

        def config_of(table: Table) -> QualityConfig:
            config = unwrap(shown[table])
            rules = [each.rule for each in config.rules]
            return QualityConfig(table, config.enabled, config.schedule, rules, config.version)

        return [attempt(config_of, table) for table in tables]

    async def shown(
        self, caller: Caller, tables: Sequence[Table]
    ) -> dict[Table, Outcome[ShownConfig]]:
        """Read each table's config, with only the rules that the caller is shown."""
        refusals = {table: refusal(caller, table, Capability.READ_QUALITY) for table in tables}
        allowed = [table for table, refused in refusals.items() if not refused]
        saved = await self._store.cached(ENTITY_ANNOTATIONS, {table.urn for table in allowed})
        kind = caller.workspace, Attribute.QUALITY
        stored = {t: StoredConfig.latest(saved[t.urn].get(kind, {}).get("", ())) for t in allowed}
        references = {table: {each.references for each in stored[table].rules} for table in stored}
        seen = await self._access.rules.visible_with_columns(caller, references)

        def narrowed(table: Table) -> ShownConfig:
            config, all_references = stored[table], unwrap(seen[table])
            rules = [each for each in config.rules if each.references in all_references]
            stranded = {each.rule.name for each in rules if all_references[each.references] is None}
            return ShownConfig(config.enabled, config.schedule, rules, config.version, stranded)

        return {table: refusals[table] or attempt(narrowed, table) for table in tables}

    async def checked(self, caller: Caller, ref: Ref, draft: QualityDraft) -> CheckedDraft:
        """Raise whatever saving the draft would. This writes nothing."""
        table = await self._access.authorize_change(caller, ref, Capability.EDIT_QUALITY)
        assert isinstance(table, Table)
        self._limits.check("quality_rules", len(draft.rules), "The number of rules")
        current = unwrap((await self.configs(caller, [table]))[0])
        _expect(draft, current.version)
        schedule = None if draft.schedule is None else checked_schedule(draft.schedule)
        if schedule and draft.enabled:
            self.require_schedulable(caller, table)
        rules = await self._checked_rules(caller, table, draft.rules)
        if self._masks:
            changed = [rule for rule in rules if rule not in current.rules]
            await require_unmasked(self._access, self._masks, caller, table, changed)
        replaced = {rule.name for rule in current.rules}
        if draft.keeps_others:
            count = len(replaced.union(rule.name for rule in rules))
            self._limits.check("quality_rules", count, "The number of rules")
            replaced &= {rule.name for rule in rules}
        return CheckedDraft(table, replace(draft, schedule=schedule, rules=rules), replaced)

    def require_schedulable(self, caller: Caller, table: Table) -> None:
        require_schedulable(self._access.reads.route(caller, table).engine)

    async def save(self, caller: Caller, ref: Ref, given: QualityDraft) -> Table:
        """Replace the rules that the caller sees, if the config is at the expected version."""
        table, draft, replaced = await self.checked(caller, ref, given)
        author = Author(caller.username, caller.roles, caller.groups)

        def write(tx: Transaction) -> None:
            edit = AnnotationWriter(tx, self._entity_resolver, caller, table, Attribute.QUALITY)
            before = StoredConfig.latest(edit.stored)
            _expect(draft, before.version)
            merged = before.with_rules(draft.rules, author, replaced)
            after = StoredConfig(draft.enabled, draft.schedule, merged, before.version + 1)
            edit.write(after.to_json())
            edit.log(before.to_json(), after.to_json())
            retire_old_rules(tx, caller.workspace, table.urn, {each.key for each in merged})
            name_id = stored_name(tx, self._entity_resolver, caller.workspace, table)
            work = {"version": after.version, "due_at": after.due_after(tx.now)}
            tx.upsert(quality_configs, {"name_id": name_id}, {**work, "is_exported": False})

        await self._store.write(write)
        return table

    async def _checked_rules(
        self, caller: Caller, table: Table, rules: Sequence[QualityRule]
    ) -> list[QualityRule]:
        columns = await self._access.tree.columns_of(caller, table) if rules else []
        checked: dict[str, QualityRule] = {}
        for index, rule in enumerate(rules):
            name = label(rule.name, ["input", "rules", index, "name"])
            if name in checked:
                raise BadInput(f"Two rules are called {name!r}.", ["input", "rules", index, "name"])
            check_tolerance(rule, ["input", "rules", index, "tolerance"])
            try:
                referenced: Sequence[Column] = ()
                if isinstance(rule, ReferencesRule):
                    target = await self._target(caller, rule.to)
                    require_one_engine(self._access.reads, caller, table, target)
                    rule = replace(rule, to=Ref(urn=target.urn))
                    referenced = await self._access.tree.columns_of(caller, target)
                checked[name] = checked_rule(replace(rule, name=name), columns, referenced)
            except BadInput as error:
                at = ("input", "rules", index, "check", rule.check, *error.at)
                raise BadInput(f"Rule {name!r}: {error.message}", at, error.candidates) from None
        return list(checked.values())

    async def _target(self, caller: Caller, ref: Ref) -> Table:
        try:
            target = await self._access.lookup.require(caller, ref, ["to"])
        except NotFound as error:
            raise BadInput(error.message, ["to"]) from None
        await self._access.capabilities.require(caller, target, Capability.READ_QUALITY)
        assert isinstance(target, Table)
        return target


def _expect(draft: QualityDraft, version: int) -> None:
    if (expected := draft.expected_version) != version:
        raise Conflict(f"The config is at version {version}, not {expected}. Read it again.")


async def require_unmasked(
    access: Access, masks: MaskedPaths, caller: Caller, table: Table, rules: Sequence[QualityRule]
) -> None:
    """Refuse a rule that tests a value which previews mask, unless a steward saves it.

    Its outcome would confirm a guess at that value. A steward could lift the mask anyway.
    """
    # The name of each rule and the column that it tests, by that column's table.
    tested = defaultdict[Table, list[tuple[str, str]]](list)
    for rule in rules:
        if isinstance(rule, ColumnRule) and not isinstance(rule, NotNullRule):
            tested[table].append((rule.name, rule.column))
        if isinstance(rule, ReferencesRule):
            referenced = await access.lookup.require(caller, rule.to)
            assert isinstance(referenced, Table)
            tested[referenced].append((rule.name, rule.to_column))
    checks = [(each, Capability.CLASSIFY) for each in tested]
    refusals = await access.capabilities.refusals(caller, checks)
    for holder, is_no_steward in zip(tested, refusals, strict=True):
        masked = await masks(caller, holder) if is_no_steward else ()
        for name, column in tested[holder]:
            if any(overlap(dotted(split_name(column), False), path) for path in masked):
                raise Forbidden(
                    f"Rule {name!r} tests the values of {column}, which are masked. "
                    "Only a steward can add or change such a rule."
                )
