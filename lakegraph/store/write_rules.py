"""What a write to each table invalidates in the caches, and reindexes for search.

`Transaction` applies these rules, so no writer has to. A table that is not listed cannot be
written, and `refuse_raw_write` stops any statement that would go around a rule.
"""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Table, select

from lakegraph.model.annotations import Attribute
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.vocabulary import Domain, GlossaryTerm
from lakegraph.store import tables
from lakegraph.store.column_types import among
from lakegraph.store.graph import urns_of_names
from lakegraph.store.names import Fact
from lakegraph.store.transaction import APPLIES_RULE, Difference, Revision, Transaction, WriteRule

_COLUMN_LISTS = (Fact.COLUMNS, Fact.SOME_COLUMNS)
# The definitions whose names are indexed, each with the attribute that refers to it.
_INDEXED_DEFINITIONS = {GlossaryTerm.kind: Attribute.TERMS, Domain.kind: Attribute.DOMAIN}


def _snapshot_objects(tx: Transaction, written: Difference) -> None:
    tx.stale.documents |= written.values("urn")
    # A rename holds, and its governed tags follow, once the old table is gone.
    if any(values.get("removed_at") for _, values in written.changed):
        tx.advance(Revision.GOVERNED_TAGS)


def _columns(tx: Transaction, written: Difference) -> None:
    _reindex_rows(tx, tables.relations, written.values("relation_id"))


def _name_facts(tx: Transaction, written: Difference) -> None:
    """Search finds a dataset by the columns that were reported last, under any of its names."""
    # The outline of a workspace has which datasets are models.
    tx.stale.graph_names.update(
        f["name_id"] for f in written.rows() if f["attribute"] == Fact.MODEL
    )
    facts = written.affecting("value").rows()
    _columns_changed(tx, {f["name_id"] for f in facts if f["attribute"] in _COLUMN_LISTS})
    # A repeated list becomes the latest again, which matters if the dataset has a different one.
    repeated = (row.id for row, _ in written.changed if row.attribute in _COLUMN_LISTS)
    tx.stale.repeated_facts.update(repeated)


def _columns_changed(tx: Transaction, name_ids: set[int]) -> None:
    tx.stale.document_names |= name_ids
    tx.stale.graph_names |= name_ids


def _runs(tx: Transaction, written: Difference) -> None:
    """Runs decide which column lineage is current for an output that has several names."""
    if written.removed:
        # The totals of jobs' runs are kept until this advances.
        tx.advance(Revision.SOURCES)
    for run in written.rows():
        if outputs := [output for output, _ in run["column_digests"]]:
            tx.stale.graph_names.update([run["job_id"], *outputs])


def _column_facts(tx: Transaction, written: Difference) -> None:
    tx.stale.graph_names |= written.values("job_id", "to_id")
    # Search finds a dataset by the columns that its current lineage names.
    _columns_changed(tx, written.affecting("is_current").values("from_id", "to_id"))


def _edge_facts(tx: Transaction, written: Difference) -> None:
    """Search knows only the day on which a dataset was last written."""
    days = [(row["to_id"], None, row.get("last_completed_at")) for row in written.added]
    for row, values in written.affecting("last_completed_at").changed:
        days.append((row.to_id, row.last_completed_at, values["last_completed_at"]))
    tx.stale.activity.update(id_ for id_, a, b in days if (a and a.date()) != (b and b.date()))


def _reads(tx: Transaction, written: Difference) -> None:
    """Search knows only rough levels of use, so a total matters each time that it doubles."""
    doubled = [
        (row, values)
        for row, values in written.changed
        if values["query_count"].bit_length() != row.query_count.bit_length()
    ]
    tx.stale.activity |= Difference(written.added, doubled, written.removed).values("name_id")


def _quality_configs(tx: Transaction, written: Difference) -> None:
    """Search knows which tables have rules, since one that never ran errs once its column goes."""
    tx.stale.activity.update(config["name_id"] for config in written.added)


def _quality_results(tx: Transaction, written: Difference) -> None:
    results = written.affecting("is_latest").rows()
    _latest_results_changed(tx, {result["name_id"] for result in results if result["is_latest"]})


def _quality_runs(tx: Transaction, written: Difference) -> None:
    """The database deletes a run's results with it, so their own rule does not see that."""
    runs = [*written.removed, *(row for row, _ in written.changed)]
    _latest_results_changed(tx, {run.name_id for run in runs})


def _latest_results_changed(tx: Transaction, name_ids: set[int]) -> None:
    tx.stale.activity |= name_ids
    tx.stale.keys.update(urns_of_names(tx.db, name_ids).values() if name_ids else ())


def _annotations(tx: Transaction, written: Difference) -> None:
    tx.stale.annotated_names |= written.values("name_id")


def _column_renames(tx: Transaction, written: Difference) -> None:
    """A rename changes its dataset's annotations, and the column lineage of all its neighbours."""
    _annotations(tx, written)
    _columns_changed(tx, written.values("name_id"))
    tx.stale.is_everything = True


def _definitions(tx: Transaction, written: Difference) -> None:
    """An entity is indexed under the names of its terms and of its domain."""
    a, names = tables.annotations.c, tables.names
    changed = grouped_pairs(((d["workspace"], d["kind"]), d["key"]) for d in written.rows())
    for (workspace, kind), listed in changed.items():
        if attribute := _INDEXED_DEFINITIONS.get(kind):
            query = select(a.name_id, a.value).join(names)
            uses = query.where(a.attribute == attribute, names.c.workspace == workspace)
            keys = set(listed)
            tx.stale.document_names.update(
                name_id
                for name_id, value in tx.db.execute(uses)
                if value and not keys.isdisjoint([value] if isinstance(value, str) else value)
            )


def _entities(tx: Transaction, written: Difference) -> None:
    tx.stale.documents |= written.values("urn")
    tx.stale.is_everything |= bool(written.removed)
    for row, values in written.changed:
        # A table's first edit gives it a new preferred name, which does not affect its neighbours.
        if {**values, "name_id": row.name_id}.items() <= row._asdict().items():
            tx.stale.keys.update([row.id, row.urn])
        else:
            tx.stale.is_everything = True


def _entity_names(tx: Transaction, written: Difference) -> None:
    """A name brings its annotations and columns to the entity that it joins."""
    tx.stale.annotated_names.update(row["name_id"] for row in written.added)
    tx.stale.keys.update(row["entity_id"] for row in written.added)
    if written.removed:
        tx.stale.is_everything = True
        _reindex_rows(tx, tables.entities, {row.entity_id for row in written.removed})


def _edges(tx: Transaction, written: Difference) -> None:
    tx.stale.keys |= written.values("from_id", "to_id")


def _search_parts(tx: Transaction, written: Difference) -> None:
    """Parts are cached by name, and the list of a workspace's parts by what they all begin with."""
    tx.stale.keys |= written.values("name")
    new_or_gone = Difference(written.added, [], written.removed).values("name")
    tx.stale.keys.update(name[: name.rindex("\n") + 1] for name in new_or_gone)


def _reindex_rows(tx: Transaction, table: Table, ids: set[int]) -> None:
    tx.stale.documents.update(tx.db.scalars(select(table.c.urn).where(among(table.c.id, ids))))


# Setting `revision` has advanced it already, and changes no search document. A cached `version`
# that is behind only makes an engine read the table.
_SNAPSHOT_OBJECT = WriteRule(
    Revision.SNAPSHOT,
    _snapshot_objects,
    reads=["urn"],
    ignores={"revision", "synced_at", "version"},
)
# For a table that no cached query or search document reads. Facts that are listed with it reach
# both through the derived tables.
_NO_EFFECT = WriteRule()

WRITE_RULES: Mapping[Table, WriteRule] = {
    # A cached catalog holds its connection's name, its bindings and its targets.
    tables.connections: WriteRule(Revision.SNAPSHOT, ignores={"sealed"}),
    tables.engines: WriteRule(Revision.SNAPSHOT),
    tables.bindings: WriteRule(Revision.SNAPSHOT),
    tables.targets: WriteRule(Revision.SNAPSHOT),
    tables.catalogs: _SNAPSHOT_OBJECT,
    tables.schemas: _SNAPSHOT_OBJECT,
    tables.relations: _SNAPSHOT_OBJECT,
    tables.columns: WriteRule(Revision.SNAPSHOT, _columns, reads=["relation_id"]),
    tables.sources: WriteRule(Revision.SOURCES),
    tables.syncs: WriteRule(Revision.SOURCES),
    tables.posters: WriteRule(Revision.SOURCES),
    tables.name_facts: WriteRule(queue=_name_facts, reads=["name_id", "attribute", "value"]),
    tables.runs: WriteRule(
        queue=_runs, reads=["job_id", "column_digests"], ignores={"aging_since"}
    ),
    tables.column_facts: WriteRule(
        queue=_column_facts, reads=["from_id", "to_id", "job_id", "is_current"]
    ),
    tables.edge_facts: WriteRule(
        queue=_edge_facts,
        reads=["to_id", "last_completed_at"],
        ignores={"intervals", "last_seen_at"},
    ),
    tables.reads: WriteRule(queue=_reads, reads=["name_id", "query_count"]),
    tables.quality_configs: WriteRule(queue=_quality_configs, ignores={"due_at", "is_exported"}),
    tables.quality_runs: WriteRule(queue=_quality_runs, reads=["name_id"], ignores={"is_exported"}),
    tables.quality_results: WriteRule(queue=_quality_results, reads=["name_id", "is_latest"]),
    tables.annotations: WriteRule(queue=_annotations, reads=["name_id"]),
    tables.column_renames: WriteRule(Revision.GOVERNED_TAGS, _column_renames, reads=["name_id"]),
    tables.renames: WriteRule(Revision.GOVERNED_TAGS),
    tables.likely_renames: WriteRule(Revision.GOVERNED_TAGS),
    tables.definitions: WriteRule(
        Revision.VOCABULARY, _definitions, reads=["workspace", "kind", "key"]
    ),
    tables.contacts: WriteRule(Revision.VOCABULARY),
    tables.seen_people: WriteRule(Revision.VOCABULARY),
    tables.provisioned_people: WriteRule(Revision.VOCABULARY, ignores={"resource"}),
    tables.entities: WriteRule(queue=_entities, reads=["urn", "name_id"]),
    tables.entity_names: WriteRule(queue=_entity_names, reads=["name_id", "entity_id"]),
    tables.edges: WriteRule(queue=_edges, reads=["from_id", "to_id"]),
    # A process lays the backlog over the index, and starts again when some of it has been indexed.
    tables.search_backlog: WriteRule(Revision.SEARCH),
    tables.search_parts: WriteRule(queue=_search_parts, reads=["name"]),
} | dict.fromkeys(
    [
        *(tables.installation, tables.revisions, tables.commits, tables.touches, tables.leases),
        *(tables.cancellations, tables.sightings, tables.tag_syncs, tables.dropped_columns),
        *(tables.workspace_values, tables.audit_entries, tables.recent_views, tables.changes),
        *(tables.notices, tables.deliveries, tables.access_requests),
        *(tables.activity, tables.reported_searches),
        *(tables.profiles, tables.profile_schedules),
        *(tables.logged_states, tables.follows, tables.read_marks, tables.channel_positions),
        *(tables.names, tables.known_urns, tables.alias_claims, tables.separations),
        *(tables.job_parents, tables.run_horizons, tables.drops, tables.writes),
        *(tables.run_lanes, tables.kept_inputs, tables.suppressions, tables.untraced_statements),
        *(tables.query_shapes, tables.counted_queries, tables.observed_days),
        *(tables.monitors, tables.incidents, tables.incident_datasets),
        *(tables.search_entries, tables.api_keys, tables.deletions),
        *(tables.parent_runs, tables.seen_memberships, tables.accepted_leaks),
    ],
    _NO_EFFECT,
)


def refuse_raw_write(
    _db: object, statement: Any, _rows: object, _values: object, options: Mapping[str, Any]
) -> None:
    """Raise for a statement that writes a table with a rule, unless `Transaction` made it.

    It is a listener for SQLAlchemy's `before_execute`. Migrations declare their own tables, and
    pass.
    """
    is_raw_write = getattr(statement, "is_dml", False) and APPLIES_RULE not in options
    if is_raw_write and WRITE_RULES.get(statement.table, _NO_EFFECT) is not _NO_EFFECT:
        raise RuntimeError(
            f"Write `{statement.table.name}` with the methods of `Transaction`, "
            "which keep the caches and the search index up to date."
        )
