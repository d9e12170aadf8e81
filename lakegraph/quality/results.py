"""The service that shows stored results to a caller. A status counts only the results they see."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, true

from lakegraph.access.access import Access
from lakegraph.access.capabilities import refusal
from lakegraph.access.rules import ColumnReference, RuleReferences
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Table
from lakegraph.model.errors import Outcome, attempt, split_errors, unwrap
from lakegraph.model.intervals import microseconds
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Order, Page, PageRequest
from lakegraph.model.quality import (
    QualityResult,
    QualityRun,
    QualityStatus,
    QualitySummary,
    QualityTrigger,
    Severity,
)
from lakegraph.quality.service import QualityService
from lakegraph.store.column_renames import read_column_histories_by_urn
from lakegraph.store.graph import urns_of_names
from lakegraph.store.quality import RESULT, RESULTS, RUN
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision
from lakegraph.store.tree_queries import TABLE_URNS

RUNS: Order[QualityRun] = Order(
    "quality runs", lambda run: (-microseconds(run.started_at), run.token), (int, str)
)
STRANDED = "Its column, or the table that it refers to, is gone."


class _Shown(NamedTuple):
    row: Any
    result: QualityResult


@dataclass(eq=False)
class ResultService:
    _store: Store
    _access: Access
    _configs: QualityService
    _limits: Limits

    def __post_init__(self) -> None:
        self._store.preloaded[_LATEST_RESULTS] = TABLE_URNS

    async def pages(
        self, caller: Caller, keys: Sequence[tuple[Table, PageRequest]]
    ) -> list[Outcome[Page[QualityRun]]]:
        shown = await self._shown(caller, list({table for table, _ in keys}), true())

        def page(key: tuple[Table, PageRequest]) -> Page[QualityRun]:
            return RUNS.slice(_runs(key[0], unwrap(shown[key[0]])), key[1], self._limits)

        return [attempt(page, key) for key in keys]

    async def one(self, caller: Caller, table: Table, token: str) -> QualityRun | None:
        shown = await self._shown(caller, [table], RUN.token == token)
        return next(_runs(table, unwrap(shown[table])), None)

    async def summaries(
        self, caller: Caller, tables: Sequence[Table], *, asks_engine: bool = True
    ) -> list[Outcome[QualitySummary]]:
        """Summarize the latest result of each current rule.

        Without `asks_engine`, an outcome is withheld wherever the engine could be masking values.
        """
        shown = await self._shown(caller, tables, None, asks_engine=asks_engine)
        configs = await self._configs.shown(caller, tables)

        def summary(table: Table) -> QualitySummary:
            config = unwrap(configs[table])
            keys = {each.key for each in config.rules if each.rule.name not in config.stranded}
            latest = unwrap(shown[table])
            # A rule can have two: one on the true values, and one on someone's masked values.
            of_rules = grouped((s for s in latest if not s.row.source), lambda s: s.row.key)
            current = [max(pair, key=_preference) for key, pair in of_rules.items() if key in keys]
            current += [each for each in latest if each.row.source]
            stranded = [
                QualityResult(rule.name, rule.severity, QualityStatus.ERRORED, None, STRANDED)
                for rule, *_ in config.rules
                if rule.name in config.stranded
            ]
            return QualitySummary(
                [*(each.result for each in current), *stranded],
                len(keys.difference(each.row.key for each in current)),
                max((each.row.ended_at for each in current), default=None),
            )

        return [attempt(summary, table) for table in tables]

    async def narrow_copies(
        self, caller: Caller, copies: Mapping[Table, Sequence[Any]]
    ) -> dict[Table, Outcome[dict[Any, QualityResult]]]:
        """Show copies of result rows, which can outlive their runs. Returns them by `id`."""
        rows = [row for its_rows in copies.values() for row in its_rows]
        pairs = {pair[0].id: pair for pair in await self._store.read(_with_references, rows)}
        referencing = {table: [pairs[row.id] for row in copies[table]] for table in copies}
        shown = await self._narrowed(caller, referencing, asks_engine=True)
        return {
            table: attempt(lambda its: {each.row.id: each.result for each in its}, outcome)
            for table, outcome in shown.items()
        }

    async def close(self) -> None:
        await self._access.values.close()

    async def _shown(
        self,
        caller: Caller,
        tables: Sequence[Table],
        where: ColumnElement[bool] | None,
        *,
        asks_engine: bool = True,
    ) -> Mapping[Table, Outcome[list[_Shown]]]:
        """Read the results that match `where` or, with None, the latest ones."""
        refusals = {table: refusal(caller, table, Capability.READ_QUALITY) for table in tables}
        allowed = [table for table in tables if not refusals[table]]
        urns = {table.urn for table in allowed}
        if where is None:
            stored = await self._store.cached(_LATEST_RESULTS, urns)
        else:
            stored = await self._store.read(partial(_read, RESULTS.where(where)), urns)
        referencing = {
            table: rows
            for table in allowed
            if (rows := [it for it in stored[table.urn] if it[0].workspace == caller.workspace])
        }
        shown = await self._narrowed(caller, referencing, asks_engine=asks_engine)
        return {table: refusals[table] or shown.get(table, []) for table in tables}

    async def _narrowed(
        self,
        caller: Caller,
        referencing: Mapping[Table, Sequence[tuple[Any, RuleReferences]]],
        *,
        asks_engine: bool,
    ) -> Mapping[Table, Outcome[list[_Shown]]]:
        rules = {table: {refs for _, refs in rows} for table, rows in referencing.items()}
        seen = await self._access.rules.visible_with_columns(caller, rules)
        checks = [(table, Capability.EDIT_QUALITY) for table in referencing]
        refused = await self._access.capabilities.refusals(caller, checks)
        may_edit = {table for table, error in zip(referencing, refused, strict=True) if not error}
        # An outcome reveals something about values, except to the user that the rule ran as.
        guarded = {
            row.id: (table, references) if not row.was_restricted else None
            for table, all_references in split_errors(seen)[0].items()
            if self._access.values.can_mask(caller, table)
            for row, references in referencing[table]
            if references in all_references and row.ran_as not in (None, caller.username)
        }
        readings = {
            (table, references): reading
            for table, references in filter(None, guarded.values())
            if asks_engine and (reading := unwrap(seen[table])[references])
        }
        answers = await self._access.values.are_unmasked(caller, list(readings.values()))
        is_true = dict(zip(readings, answers, strict=True))

        def result(table: Table, row: Any) -> QualityResult:
            key = guarded.get(row.id)
            if row.id in guarded and not (key and unwrap(is_true.get(key, False))):
                return _withheld(row)
            return _result(row, has_figures=table in may_edit)

        def of(table: Table) -> list[_Shown]:
            return [
                _Shown(row, result(table, row))
                for row, references in referencing.get(table, ())
                if references in unwrap(seen[table])
            ]

        return {table: attempt(of, table) for table in referencing}


def _read(
    query: Select[Any], db: Connection, urns: Collection[str]
) -> dict[str, Sequence[tuple[Any, RuleReferences]]]:
    rows = db.execute(query, {"keys": urns}).all()
    found = grouped(_with_references(db, rows), lambda pair: pair[0].urn)
    return {urn: found.get(urn, ()) for urn in urns}


def _with_references(db: Connection, rows: Sequence[Any]) -> list[tuple[Any, RuleReferences]]:
    others = {name_id for row in rows for name_id, _ in row.needs if name_id}
    urn_of = urns_of_names(db, others) if others else {}
    histories = read_column_histories_by_urn(db, {*(row.urn for row in rows), *urn_of.values()})

    def reference(row: Any, urn: str | None, column: str | None) -> ColumnReference:
        if column and (history := histories.get((row.workspace, urn or row.urn))):
            (column,) = history.follow([column], row.started_at, is_edit=True)
        return ColumnReference(urn, column)

    def references(row: Any) -> RuleReferences:
        needs = tuple(reference(row, id_ and urn_of[id_], column) for id_, column in row.needs)
        if row.source:
            return RuleReferences((*needs, ColumnReference(None, None)), None, row.rule_name)
        return RuleReferences(needs, row.author)

    return [(row, references(row)) for row in rows]


_LATEST_RESULTS = CachedQuery(
    Revision.ENTITIES,
    partial(_read, RESULTS.where(RESULT.is_latest)),
    lambda results: 100 + 2_000 * len(results),
)


def _result(row: Any, *, has_figures: bool) -> QualityResult:
    severity, status = Severity(row.severity), QualityStatus(row.status)
    failed_rows, detail = (row.failed_rows, row.detail) if has_figures else (None, None)
    message, origin = detail or row.message, (row.source or None, row.ended_at)
    return QualityResult(row.rule_name, severity, status, failed_rows, message, *origin)


def _preference(shown: _Shown) -> tuple[bool, datetime]:
    return shown.result.status is not QualityStatus.WITHHELD, shown.row.ended_at


def _withheld(row: Any) -> QualityResult:
    if row.was_restricted:
        why = "It ran as someone with masks or row filters, so it does not speak for the table."
    else:
        why = "You cannot read these values, or not without a mask or a row filter."
    return replace(_result(row, has_figures=False), status=QualityStatus.WITHHELD, message=why)


def _runs(table: Table, shown: Sequence[_Shown]) -> Iterator[QualityRun]:
    for token, group in grouped(shown, lambda each: each.row.token).items():
        run, results = group[0].row, [each.result for each in group]
        origin = (QualityTrigger(run.trigger), run.source or None, run.actor)
        yield QualityRun(table, token, *origin, run.started_at, run.ended_at, results)
