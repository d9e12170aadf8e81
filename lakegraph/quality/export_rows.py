"""Finds the configs and results that an engine's quality storage does not have yet."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, Table, func, select

from lakegraph.connectors.quality_storage import ResultRow, RuleRow, TableRow
from lakegraph.model.paths import qualified_name
from lakegraph.model.quality import ReferencesRule
from lakegraph.model.urn import DatasetUrn
from lakegraph.quality.stored import AuthoredRule, read_config
from lakegraph.store.column_types import among
from lakegraph.store.quality import RESULT, RUN
from lakegraph.store.snapshot import read_catalogs
from lakegraph.store.tables import (
    entities,
    entity_names,
    quality_configs,
    quality_results,
    quality_runs,
    relations,
)
from lakegraph.store.transaction import Transaction
from lakegraph.topology.router import Router

BATCH = 50


class Pending(NamedTuple):
    configs: Sequence[Any]
    tables: list[TableRow]
    rules: list[RuleRow]
    runs: Sequence[Any]
    results: list[ResultRow]


class Backlog:
    def __init__(self, engine: str, router: Router) -> None:
        self._engine = engine
        self._router = router

    def count(self, db: Connection, workspace: str) -> int:
        waiting = (self._waiting(db, table) for table in (quality_configs, quality_runs))
        theirs = (query.where(entities.c.workspace == workspace).subquery() for query in waiting)
        return sum(db.scalar(select(func.count()).select_from(each)) or 0 for each in theirs)

    def next(self, db: Connection) -> Pending:
        catalogs = self._catalogs(db)
        configs, runs = (
            db.execute(self._waiting(db, table).order_by(table.c.id).limit(BATCH)).all()
            for table in (quality_configs, quality_runs)
        )

        def name_of(urn: str) -> str:
            # Not from the snapshot: a rule can hold a URN that its table no longer has.
            parsed = DatasetUrn.parse(urn)
            assert parsed
            catalog, schema, table = parsed.parts[-3:]
            return qualified_name([catalogs.get(catalog, catalog), schema, table])

        pending = Pending(configs, [], [], runs, [])
        for row in configs:
            config = read_config(db, row.workspace, row.urn)
            key = (row.workspace, name_of(row.urn))
            pending.tables.append(TableRow(*key, config.enabled, config.schedule, config.version))
            for each in config.rules:
                rule = each.rule
                to = name_of(rule.to.urn or "") if isinstance(rule, ReferencesRule) else None
                about = (rule.name, rule.check, rule.severity, _parameters(each, to))
                pending.rules.append(RuleRow(*key, config.version, *about, each.author.username))
        for run in runs:
            place = (run.workspace, name_of(run.urn), run.token)
            origin = (run.source or None, run.started_at, run.ended_at)
            for r in db.execute(select(quality_results).where(RESULT.run_id == run.id)):
                outcome = (r.rule_name, r.severity, r.status, r.failed_rows, r.detail or r.message)
                pending.results.append(ResultRow(*place, *outcome, *origin))
        # One run can be under two names of one table, and MERGE takes each key once.
        return pending._replace(results=list({row[:4]: row for row in pending.results}.values()))

    def mark_sent(self, tx: Transaction, sent: Pending) -> None:
        """Mark a batch as sent. What has changed since it was read stays pending."""
        c = quality_configs.c
        for row in sent.configs:
            same = (c.id == row.id) & (c.version == row.version)
            tx.update_where(quality_configs, same, {"is_exported": True})
        for run in sent.runs:
            same = (RUN.id == run.id) & (RUN.ended_at == run.ended_at)
            tx.update_where(quality_runs, same, {"is_exported": True})

    def send_again(self, tx: Transaction, table: Table) -> None:
        ids = self._of_engine(tx.db, table).with_only_columns(table.c.id).where(table.c.is_exported)
        tx.update(table, {id_: {"is_exported": False} for id_ in tx.db.scalars(ids)})

    def _waiting(self, db: Connection, table: Table) -> Select[Any]:
        query = self._of_engine(db, table).where(~table.c.is_exported)
        return query.where(RUN.ended_at.is_not(None)) if table is quality_runs else query

    def _of_engine(self, db: Connection, table: Table) -> Select[Any]:
        is_a_table = select(relations.c.id).where(relations.c.urn == entities.c.urn).exists()
        return (
            select(table, entities.c.workspace, entities.c.urn)
            .select_from(table)
            .join(entity_names, entity_names.c.name_id == table.c.name_id)
            .join(entities, entities.c.id == entity_names.c.entity_id)
            .where(among(entities.c.catalog_name, self._catalogs(db)), is_a_table)
        )

    def _catalogs(self, db: Connection) -> Mapping[str, str]:
        """Map each catalog that this engine exports to the engine's name for it.

        A row is sent only once, so a catalog goes to its oldest binding that has a storage.
        """
        storing = {n for n, each in self._router.engines.items() if each.client.quality_storage}
        storing.add(self._engine)
        return {
            catalog.name: binding.name_in_engine
            for catalog in read_catalogs(db)
            for binding in [each for each in catalog.bindings if each.engine in storing][:1]
            if binding.engine == self._engine
        }


def _parameters(authored: AuthoredRule, referenced: str | None) -> str:
    fields = authored.definition | ({"to": referenced} if referenced else {})
    own_columns = ("check", "name", "severity")
    return json.dumps({key: value for key, value in fields.items() if key not in own_columns})
