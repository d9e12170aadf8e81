"""Logs the rules of a table that begin or cease to fail.

An entry has all the failing rules, before and after, each with what decides who may see it. So
each reader is told of the state that the rules which they see are in.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, TypeAlias

from sqlalchemy import select

from lakegraph.model.batches import grouped
from lakegraph.model.changes import ChangeAction
from lakegraph.model.quality import QualityStatus, QualityTrigger, Severity
from lakegraph.store.change_log import Entry, append
from lakegraph.store.column_types import among
from lakegraph.store.graph import vertices_by_name_id
from lakegraph.store.logged_states import LoggedStates, StateKind
from lakegraph.store.quality import RESULT, RESULTS, RUN
from lakegraph.store.tables import entity_names
from lakegraph.store.transaction import Transaction

# The results of failing rules, by `_rule_of`.
_Failing: TypeAlias = dict[str, dict[str, Any]]

_LOGGED = ("source", "rule_name", "severity", "author", "needs", "status", "failed_rows", "ran_as")
# A result on someone's masked or filtered values does not speak for the table.
_DECIDING = RESULTS.add_columns(RUN.reporter).where(
    RESULT.is_latest, RESULT.severity == Severity.ERROR, RESULT.was_restricted.is_not(True)
)
_NAMES = select(entity_names).where(among(entity_names.c.entity_id))


def log_quality_changes(tx: Transaction, name_ids: Collection[int]) -> None:
    """Compare the latest results of these names' tables with what was last logged of them."""
    vertices = set(vertices_by_name_id(tx.db, name_ids).values())
    for workspace, tables in grouped(vertices, lambda each: each.workspace).items():
        rows = tx.db.execute(_DECIDING, {"keys": [each.urn for each in tables]})
        latest = grouped((row for row in rows if row.workspace == workspace), lambda row: row.urn)
        links = tx.db.execute(_NAMES, {"keys": [each.id for each in tables]}).all()
        names = grouped(links, lambda link: link.entity_id)
        states = LoggedStates(tx.db, workspace, StateKind.FAILING_RULES, (n.name_id for n in links))
        entries, changed = list[Entry](), dict[int, _Failing]()
        for table in sorted(tables, key=lambda each: each.urn):
            ids = [link.name_id for link in names[table.id]]
            before = {rule: it for id_ in ids for rule, it in (states.get(id_) or {}).items()}
            in_order = sorted(latest.get(table.urn, ()), key=lambda row: (row.ended_at, row.id))
            results = {_rule_of(row): row for row in in_order}
            after = _failing(before, results)
            if after != before:
                changed |= {id_: {} for id_ in ids} | {table.name_id: after}
                entries += (
                    Entry(table.urn, *change, workspace, None, table.name_id)
                    for change in _changes(before, after, results)
                )
        states.save(tx, changed)
        append(tx, entries)


def _rule_of(row: Any) -> str:
    """Identify a rule by its name, so that one which is edited and then passes has recovered."""
    return f"{row.source} {row.reporter} {row.rule_name}"


def _failing(before: _Failing, results: Mapping[str, Any]) -> _Failing:
    """Find the failing rules. An error ends no failure, and begins one only on a schedule."""
    failing = {}
    for rule, row in results.items():
        is_errored = row.status == QualityStatus.ERRORED
        if rule in before and (is_errored or row.status == before[rule]["status"]):
            failing[rule] = before[rule]
        elif row.status == QualityStatus.FAILED or (
            is_errored and row.trigger == QualityTrigger.SCHEDULE
        ):
            logged = {name: getattr(row, name) for name in _LOGGED}
            failing[rule] = logged | {"started_at": row.started_at.isoformat()}
    return failing


def _changes(
    before: _Failing, after: _Failing, results: Mapping[str, Any]
) -> Iterator[tuple[ChangeAction, _Failing, _Failing]]:
    if (both := before | after) != before:
        yield ChangeAction.QUALITY_FAILED, before, both
    if both != after:
        # That a rule now passes is an outcome too, and is withheld like any other.
        passed = {
            rule: both[rule] | {"ran_as": results[rule].ran_as}
            for rule in both.keys() - after.keys()
            if rule in results and not both[rule]["ran_as"]
        }
        yield ChangeAction.QUALITY_RECOVERED, both | passed, after
