"""Works out the changes that a row makes to a dataset's manual edges and quality rules."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from lakegraph.exchange.entity_plans import Delta
from lakegraph.exchange.formats.rules import rule_text
from lakegraph.exchange.locating import Locator
from lakegraph.lineage.edits import EdgeEditService
from lakegraph.model.bulk_edits import ApplyOptions, EditTarget, EntityEdit, ref_named
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Dataset, Entity, Table
from lakegraph.model.errors import BadInput, Unsupported, unwrap
from lakegraph.model.quality import QualityDraft, QualityRule, ReferencesRule
from lakegraph.model.urn import Ref
from lakegraph.quality.service import QualityService


class Write(NamedTuple):
    """An authorized edit that has a transaction of its own, and what it changes."""

    run: Callable[[], Awaitable[object]]
    deltas: Sequence[Delta]


@dataclass(eq=False)
class TablePlanner:
    _caller: Caller
    _options: ApplyOptions
    _locator: Locator
    _edges: EdgeEditService
    _quality: QualityService
    notes: list[str]

    async def upstreams(self, row: EntityEdit, entity: Entity) -> list[Write]:
        if not isinstance(entity, Dataset):
            raise BadInput("Only a dataset has upstreams.")
        found = await self._locator.find([EditTarget(ref_named(name)) for name in row.upstreams])
        named = dict(zip(map(unwrap, found), row.upstreams.values(), strict=True))
        present = unwrap((await self._edges.manual_upstreams(self._caller, [entity]))[0])
        urns = {each.urn for each in present}
        wanted = {each.urn: is_in for each, is_in in named.items()}
        is_kept = not (self._options.replace and any(wanted.values()))
        added = [each for each, is_in in named.items() if is_in and each.urn not in urns]
        removed = [each for each in present if not wanted.get(each.urn, is_kept)]
        writes = []
        for upstreams, add in ((added, True), (removed, False)):
            if refs := [Ref(urn=each.urn) for each in upstreams]:
                given = self._caller, Ref(urn=entity.urn), refs
                if (await self._edges.change_upstreams(*given, add=add, dry_run=True)).skipped:
                    raise BadInput("An upstream is a table that lineage leaves out.")
                names = [each.qualified_name for each in upstreams]
                delta = Delta("upstreams", [], names) if add else Delta("upstreams", names, [])
                writes.append(
                    Write(partial(self._edges.change_upstreams, *given, add=add), [delta])
                )
        return writes

    async def quality(self, row: EntityEdit, table: Entity) -> list[Write]:
        assert row.quality
        if not isinstance(table, Table):
            if row.is_imported:
                self.notes.append(f"{row.place}: No engine serves it, so its rules are left out.")
                return []
            raise BadInput("Only an engine's table or view has quality rules.")
        current = unwrap((await self._quality.configs(self._caller, [table]))[0])
        rules = [await self._with_urn(rule) for rule in row.quality.rules]
        enabled = current.enabled if row.quality.enabled is None else row.quality.enabled
        schedule = row.quality.schedule or current.schedule
        keeps_others = not (self._options.replace and rules)
        draft = QualityDraft(enabled, schedule, rules, current.version, keeps_others)

        def deltas(wanted: QualityDraft) -> list[Delta]:
            names = {rule.name for rule in wanted.rules}
            replaced = [rule for rule in current.rules if rule.name in names or not keeps_others]
            removed = [rule_text(rule) for rule in replaced if rule not in wanted.rules]
            added = [rule_text(rule) for rule in wanted.rules if rule not in current.rules]
            old, new = (_schedule_text(it.enabled, it.schedule) for it in (current, wanted))
            found = [Delta("quality rules", removed, added)] * bool(removed or added)
            return found + [Delta("quality schedule", old, new)] * (old != new)

        if not deltas(draft):
            return []
        ref = Ref(urn=table.urn)
        if row.is_imported and row.quality.schedule:
            try:
                self._quality.require_schedulable(self._caller, table)
            except Unsupported as error:
                self.notes.append(f"{row.place}: The schedule is left off. {error.message}")
                draft = replace(draft, enabled=False)
        changes = deltas((await self._quality.checked(self._caller, ref, draft)).draft)
        save = partial(self._quality.save, self._caller, ref, draft)
        return [Write(save, changes)] if changes else []

    async def _with_urn(self, rule: QualityRule) -> QualityRule:
        if not isinstance(rule, ReferencesRule):
            return rule
        (other,) = await self._locator.find([EditTarget(rule.to)])
        return replace(rule, to=Ref(urn=unwrap(other).urn))


def _schedule_text(enabled: bool, schedule: str | None) -> list[str]:
    if not (enabled or schedule):
        return []
    return [f"{schedule or 'none'} ({'on' if enabled else 'off'})"]
