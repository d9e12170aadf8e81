"""The one writer of lineage: merges any source's records into the facts, and updates the graph."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection

from lakegraph.identity.entity_resolver import ChangedNames, EntityResolver
from lakegraph.lineage.writing import reported
from lakegraph.lineage.writing.checks import retire_undeclared, write_checks
from lakegraph.lineage.writing.direct_edges import (
    DeclaredEdge,
    DirectEdges,
    ReadScope,
    edge_subjects,
)
from lakegraph.lineage.writing.job_events import log_job_changes
from lakegraph.lineage.writing.name_facts import (
    Key,
    Withdrawal,
    fact_subjects,
    write_alias_claims,
    write_drops,
    write_latest,
    write_memberships,
    write_parents,
    write_properties,
)
from lakegraph.lineage.writing.parent_names import misnamed_parents
from lakegraph.lineage.writing.queries import write_queries
from lakegraph.lineage.writing.renames import write_renames
from lakegraph.lineage.writing.run_writer import RunEvent, write_runs
from lakegraph.lineage.writing.steps import Step
from lakegraph.lineage.writing.stored_forms import (
    alias_name,
    column_values,
    digest_of,
    digested,
    job_name,
    names_in,
    node_name,
    origin_names,
)
from lakegraph.lineage.writing.untraced import add_untraced, withdraw_untraced
from lakegraph.model.batches import grouped
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import Lifecycle, LineageEdgeKind, RunState
from lakegraph.model.vocabulary import PropertyDefinition
from lakegraph.sources.records import (
    AssetRecord,
    ChecksRecord,
    ContainerRecord,
    DatasetRecord,
    EdgeRecord,
    FlowDefinition,
    JobDefinition,
    JobRecord,
    QueryRecord,
    Record,
    UntracedStatement,
)
from lakegraph.store.half_loaded import mark_half_loaded, mark_wholly_loaded
from lakegraph.store.names import Fact, Name, ReportedValue, ensure_names, read_names
from lakegraph.store.quality_events import log_quality_changes
from lakegraph.store.tables import annotations, edge_facts, name_facts
from lakegraph.store.transaction import Transaction

# The facts that a row of `entities` is derived from.
_DERIVED_FROM = {
    Fact.PLATFORM,
    Fact.CHILD_PLATFORM,
    Fact.ASSET,
    Fact.DEFINITION,
    Fact.IS_LISTED,
    Fact.TITLE,
}


def write_records(
    tx: Transaction,
    entity_resolver: EntityResolver,
    workspace: str,
    source: str,
    step: Step,
    replacing: ReadScope | None = None,
    kept_runs: int = Limits().kept_quality_runs,
) -> int:
    """Write records, and return how many edges were retired.

    With `replacing`, they are all that the source reports of the step's subjects, in that scope.
    """
    records = step.records
    named = {name for record in records for name in names_in(record)}
    ids, new = ensure_names(tx, workspace, named.union(step.subjects))
    subjects = {ids[name] for name in step.subjects} - new
    touched = ChangedNames(new=new, mentioned=set(ids.values()))
    for name, id_ in ids.items():
        if id_ in new:
            touched.add(name.kind, id_)

    def of_type(*types: type) -> list[Any]:
        return [record for record in records if isinstance(record, types)]

    events: list[JobRecord] = of_type(JobRecord)
    defined_jobs: list[JobDefinition] = of_type(JobDefinition)
    listed: list[DatasetRecord] = of_type(DatasetRecord)
    datasets = [*listed, *(each for job in events for each in (*job.inputs, *job.outputs))]

    others = of_type(AssetRecord, ContainerRecord, FlowDefinition)
    described: list[reported.Described] = [*events, *datasets, *defined_jobs, *others]
    claims = [
        ((ids[node_name(d.name)], ids[alias_name(s)]), d.at) for d in datasets for s in d.symlinks
    ]
    dropped = (
        (ids[node_name(d.name)], d.at, d.lifecycle is Lifecycle.DROPPED)
        for d in listed
        if d.lifecycle in (Lifecycle.DROPPED, Lifecycle.RECREATED)
    )
    # A run that failed, or has not ended, renamed nothing.
    completed = (job for job in events if job.state is RunState.COMPLETED)
    renamed = [*listed, *(each for job in completed for each in job.outputs)]
    with tx.together():
        # What is reported about each name: its aliases, parents, facts and annotations.
        touched.datasets |= write_alias_claims(tx, source, claims, only_new=replacing is not None)
        touched.jobs |= write_parents(tx, source, reported.parents(events, ids))
        memberships = reported.memberships(defined_jobs, ids)
        touched.definitions |= write_memberships(tx, source, memberships)
        keys = _write_values(tx, source, described, ids, replacing, touched)
        # What happened: drops, renames, runs with their edges, and queries.
        touched.add_ended(write_drops(tx, source, dropped))
        write_renames(tx, source, renamed, ids, touched, is_trusted=step.is_trusted)
        run_events = [_run_event(job, ids) for job in events]
        changed_runs = write_runs(tx, source, run_events, touched) if events else []
        if queries := of_type(QueryRecord):
            write_queries(tx, workspace, source, queries, ids)
    misnamed = misnamed_parents(tx, workspace, source, events, ids, new)
    touched.jobs |= write_parents(tx, source, misnamed)
    if replacing and subjects:
        withdrawal = Withdrawal(tx, source, subjects, replacing, touched)
        withdrawal.withdraw_all_but(keys, {key for key, _ in claims})
    if replacing and (statements := _untraced(records)):
        add_untraced(tx, workspace, source, statements, ids)
    if checks := of_type(ChecksRecord) + [each for job in events for each in job.checks]:
        write_checks(tx, source, checks, ids, kept_runs)
    retire_undeclared(tx, source, listed, ids)

    # The edges that no run made.
    retired = 0
    declared = [_declared_edge(record, ids) for record in of_type(EdgeRecord)]
    declared += [each for job in defined_jobs for each in _job_edges(job, ids)]
    edges = DirectEdges(tx, source, touched)
    if replacing and step.subjects:
        retired = edges.replace(declared, replacing, subjects)
        if edges.has_ended_any:
            mark_half_loaded(tx, workspace, source)
    elif declared:
        edges.edit(declared, {each.to_id for each in declared}, ())
    _write_upstreams(tx, source, edges, datasets, ids)

    # Derive the entities and their edges from the facts that changed.
    entity_resolver.update(tx, workspace, touched)

    # Last, log what has failed or recovered, now that it has a URN.
    log_job_changes(tx, workspace, changed_runs, new)
    if checks:
        log_quality_changes(tx, {ids[node_name(each.name)] for each in checks})
    return retired


def stored_subjects(db: Connection, workspace: str, source: str, scope: ReadScope) -> set[Name]:
    """Read the names of which a snapshot with this scope may withdraw something."""
    ids = fact_subjects(db, workspace, source, scope) | edge_subjects(db, workspace, source, scope)
    return set(read_names(db, ids).values())


def begin_snapshot(
    tx: Transaction,
    workspace: str,
    source: str,
    properties: Sequence[PropertyDefinition],
    scope: ReadScope | None,
) -> None:
    """Write the properties that a source defines, before the steps that give them values."""
    is_all = bool(scope and scope.is_error_free and scope.is_everything)
    if properties or is_all:
        write_properties(tx, workspace, source, properties, is_all)


def end_snapshot(
    tx: Transaction, workspace: str, source: str, records: Sequence[Record], scope: ReadScope
) -> None:
    """Withdraw the untraced statements that a snapshot lacks, now that its edges are all stored."""
    withdraw_untraced(tx, workspace, source, _untraced(records), scope)
    mark_wholly_loaded(tx, workspace, source)


def see_again(
    tx: Transaction, entity_resolver: EntityResolver, workspace: str, edges: Sequence[Any]
) -> None:
    """Record that a source still has these edges."""
    tx.update(edge_facts, {edge.id: {"last_seen_at": tx.now} for edge in edges})
    entity_resolver.update(tx, workspace, ChangedNames(edge_targets={e.to_id for e in edges}))


def _untraced(records: Sequence[Record]) -> list[UntracedStatement]:
    jobs = (each for each in records if isinstance(each, JobDefinition))
    in_jobs = [each for job in jobs for each in job.untraced_statements]
    return [each for each in records if isinstance(each, UntracedStatement)] + in_jobs


def _write_values(
    tx: Transaction,
    source: str,
    records: Sequence[reported.Described],
    ids: Mapping[Name, int],
    replacing: ReadScope | None,
    touched: ChangedNames,
) -> set[Key]:
    """Write the facts and annotations, and return their keys."""
    facts, annotated = list(reported.facts(records, ids)), list(reported.annotations(records, ids))
    new_facts = write_latest(tx, name_facts, ("name_id", "attribute"), source, facts, replacing)
    key = ("name_id", "column_path", "attribute")
    write_latest(tx, annotations, key, source, annotated, replacing)
    kinds = {id_: name.kind for name, id_ in ids.items()}
    for fact in new_facts:
        if fact["attribute"] in _DERIVED_FROM:
            touched.add(kinds[fact["name_id"]], fact["name_id"])
    return {key for key, _ in (*facts, *annotated)}


def _run_event(job: JobRecord, ids: Mapping[Name, int]) -> RunEvent:
    inputs, outputs = ([ids[node_name(d.name)] for d in side] for side in (job.inputs, job.outputs))
    origins = origin_names(job)
    columns = {}
    for id_, output in zip(outputs, job.outputs, strict=True):
        fed_by = [(origins[o], column_values(each)) for o, each in sorted(output.fed_by.items())]
        if fed_by:
            digest = digest_of([(*name, digested(values)) for name, values in fed_by])
            columns[id_, digest] = [{"from_id": ids[name], **values} for name, values in fed_by]
    parent_id = ids[job_name(job.parent)] if job.parent else None
    return RunEvent(job, ids[job_name(job.name)], inputs, outputs, columns, parent_id)


def _declared_edge(edge: EdgeRecord, ids: Mapping[Name, int]) -> DeclaredEdge:
    ends = ids[node_name(edge.origin)], ids[node_name(edge.target)]
    return DeclaredEdge(*ends, edge.kind, edge.part, edge.confidence, edge.columns, edge.definition)


def _job_edges(job: JobDefinition, ids: Mapping[Name, int]) -> Iterator[DeclaredEdge]:
    name = node_name(job.name)
    # Having a part is what tells its edges from those of runs.
    job_id, details = ids[name], (job.part or name.name, job.confidence)
    for origin in job.all_inputs:
        yield DeclaredEdge(ids[node_name(origin)], job_id, LineageEdgeKind.INPUT, *details)
    for target in job.all_outputs:
        yield DeclaredEdge(job_id, ids[node_name(target)], LineageEdgeKind.OUTPUT, *details)
    definition = job.definition or (job.query.text if job.query else "")
    for origin, target, columns in job.transfers:
        ends = ids[node_name(origin)], ids[node_name(target)]
        yield DeclaredEdge(*ends, LineageEdgeKind.DERIVES, *details, columns, definition, job_id)
    for target in job.unfed:
        # A hop from the job itself covers the output, and links no input to it.
        ends = job_id, ids[node_name(target)]
        yield DeclaredEdge(*ends, LineageEdgeKind.DERIVES, *details, None, definition, job_id)


def _write_upstreams(
    tx: Transaction,
    source: str,
    edges: DirectEdges,
    datasets: Iterable[DatasetRecord],
    ids: Mapping[Name, int],
) -> None:
    """Write the upstreams that events declare for datasets. The latest declaration wins."""
    reported, declared = [], {}
    for dataset in datasets:
        if dataset.upstreams is None:
            continue
        target, upstreams = ids[node_name(dataset.name)], sorted(dataset.upstreams.items())
        digest = digest_of(
            [(*origin, digested(column_values(columns))) for origin, columns in upstreams]
        )
        reported.append(((target, Fact.UPSTREAMS), ReportedValue(digest, dataset.at)))
        kind = LineageEdgeKind.DERIVES
        declared[target, digest] = [
            DeclaredEdge(ids[node_name(origin)], target, kind, "", each.confidence, each, digest)
            for origin, each in upstreams
        ]
    if not reported:
        return
    changed = write_latest(tx, name_facts, ("name_id", "attribute"), source, reported, None)
    for at, facts in grouped(changed, lambda fact: fact["observed_at"]).items():
        latest = [each for fact in facts for each in declared[fact["name_id"], fact["value"]]]
        edges.replace_into({fact["name_id"] for fact in facts}, latest, at)
