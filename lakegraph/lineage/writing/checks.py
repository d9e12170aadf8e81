"""Writes the results of the checks that a source reports on its datasets."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import select

from lakegraph.lineage.writing.stored_forms import digest_of, node_name
from lakegraph.model.batches import grouped
from lakegraph.model.quality import QualityStatus, QualityTrigger
from lakegraph.sources.records import ChecksRecord, DatasetRecord, ReportedCheck
from lakegraph.store.column_types import among
from lakegraph.store.names import Name
from lakegraph.store.quality import RESULT, RUN, update_latest_results
from lakegraph.store.tables import quality_results, quality_runs
from lakegraph.store.transaction import Transaction, Values

# Of two results at one instant, the later in this list wins.
_BY_SEVERITY = (QualityStatus.PASSED, QualityStatus.ERRORED, QualityStatus.FAILED)
_UNEVALUATED = "Its tool skipped it, or could not evaluate it."


def write_checks(
    tx: Transaction,
    source: str,
    records: Sequence[ChecksRecord],
    ids: Mapping[Name, int],
    kept_runs: int,
) -> None:
    """Write reported check results. The records of one run add up, in any order."""
    by_run = grouped(
        records, lambda r: (ids[node_name(r.name)], digest_of([source, r.reporter, r.run_id]))
    )
    query = select(quality_runs).where(among(RUN.token, {token for _, token in by_run}))
    stored = {(row.name_id, row.token): row for row in tx.db.execute(query)}
    for (name_id, token), group in by_run.items():
        row = stored.get((name_id, token))
        times = [each.at for each in group] + ([row.started_at, row.ended_at] if row else [])
        span = {"started_at": min(times), "ended_at": max(times), "is_exported": False}
        row_key = {"name_id": name_id, "token": token, "source": source}
        origin = {"reporter": digest_of(group[0].reporter), "trigger": QualityTrigger.SOURCE}
        run_id = row.id if row else tx.insert_for_ids(quality_runs, [row_key | origin | span])[0]
        reported = [
            _result(check, ids) | {"run_id": run_id, "name_id": name_id, "observed_at": each.at}
            for each in group
            for check in each.checks
        ]
        is_moved = row and (row.started_at, row.ended_at) != (min(times), max(times))
        if _write_results(tx, run_id, reported) or is_moved:
            tx.update(quality_runs, {run_id: span})
            update_latest_results(tx, run_id, kept_runs, has_all_checks=group[0].has_all_checks)


def retire_undeclared(
    tx: Transaction, source: str, datasets: Collection[DatasetRecord], ids: Mapping[Name, int]
) -> None:
    """Unmark the latest results of the checks that were taken out of their project."""
    declared = {ids[node_name(d.name)]: d.checks for d in datasets if d.checks is not None}
    if declared:
        query = select(RESULT.id, RESULT.name_id, RESULT.rule_name).join(quality_runs)
        query = query.where(among(RESULT.name_id, declared), RESULT.is_latest, RUN.source == source)
        gone = (r.id for r in tx.db.execute(query) if r.rule_name not in declared[r.name_id])
        tx.update(quality_results, dict.fromkeys(gone, {"is_latest": False}))  # noqa: RUF024


def _result(check: ReportedCheck, ids: Mapping[Name, int]) -> dict[str, Any]:
    return {
        "key": digest_of(check.name),
        "rule_name": check.name,
        "severity": check.severity,
        "status": check.status,
        "failed_rows": check.failed_rows,
        "message": _UNEVALUATED if check.status is QualityStatus.ERRORED else None,
        "needs": [[name and ids[node_name(name)], column] for name, column in check.reads],
    }


def _write_results(tx: Transaction, run_id: int, reported: Sequence[Values]) -> bool:
    stored = tx.db.execute(select(quality_results).where(RESULT.run_id == run_id)).all()
    known = [{key: row._mapping[key] for key in (*reported[0], "is_latest")} for row in stored]
    flags = {row.key: row.is_latest for row in stored}
    wanted = [
        {**max(group, key=_recency), "is_latest": flags.get(key, False)}
        for key, group in grouped([*known, *reported], lambda result: result["key"]).items()
    ]
    return bool(tx.reconcile(quality_results, ["key"], stored, wanted))


def _recency(result: Values) -> tuple[Any, ...]:
    return result["observed_at"], _BY_SEVERITY.index(result["status"])
