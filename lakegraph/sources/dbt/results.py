"""Reads dbt's tests: which table each is on, and its result in the last invocation."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from lakegraph.model.batches import grouped
from lakegraph.model.quality import QualityStatus, Severity
from lakegraph.model.text import MAX_CHARACTERS
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.dbt.manifest import Manifest, Node, config_of, unquoted
from lakegraph.sources.records import ChecksRecord, ReportedCheck, ReportedName

_STATUSES = {
    "pass": QualityStatus.PASSED,
    "warn": QualityStatus.FAILED,
    "fail": QualityStatus.FAILED,
}


class Test(NamedTuple):
    """One dbt test on one table, with the tables and columns that it reads."""

    node: Node
    name: str
    table: ReportedName
    reads: list[tuple[ReportedName | None, str | None]]


def tests_of(manifest: Manifest) -> list[Test]:
    """List the manifest's tests. A test attached to no table is listed for each that it reads."""
    tests = []
    seen = Counter[tuple[ReportedName, str]]()
    for node in sorted(manifest.of_type("test"), key=lambda node: node.unique_id):
        parents = [parent for parent in manifest.upstream(node).tables if parent.table]
        given = coerce.mapping(coerce.mapping(node.entry.get("test_metadata")).get("kwargs"))
        column = _column(node.entry.get("column_name") or given.get("column_name"))
        name = " ".join((coerce.text(node.entry.get("name")) or "test").split())[:MAX_CHARACTERS]
        for table in (each.table.name for each in _attached(node, parents, given) if each.table):
            others = {p.table.name for p in parents if p.table} - {table}
            reads = [(None, column), *((o, _column(given.get("field"))) for o in sorted(others))]
            seen[table, name] += 1
            number = seen[table, name]
            tests.append(Test(node, f"{name} ({number})" if number > 1 else name, table, reads))
    return tests


def checks_records(
    tests: list[Test], run_results: Json, project: str, at: datetime
) -> Iterator[ChecksRecord]:
    ran = {
        coerce.text(result.get("unique_id")): result
        for result in map(coerce.mapping, run_results["results"])
        # `dbt docs generate` and `dbt compile` call a test a success without running it.
        if result.get("status") != "success" or _failures(result) is not None
    }
    run_id = coerce.text(run_results["metadata"].get("invocation_id")) or at.isoformat()
    by_table = grouped((each for each in tests if each.node.unique_id in ran), lambda t: t.table)
    for table, table_tests in by_table.items():
        checks = [_check(test, ran[test.node.unique_id]) for test in table_tests]
        yield ChecksRecord(table, at, project, run_id, checks, has_all_checks=False)


def _attached(node: Node, parents: list[Node], given: Json) -> list[Node]:
    if attached := coerce.text(node.entry.get("attached_node")):
        return [parent for parent in parents if parent.unique_id == attached]
    # Older versions, and tests on sources, name the table only in the `model` argument.
    named = re.findall(r"""['"]([^'"]+)['"]""", coerce.text(given.get("model")) or "")
    return [parent for parent in parents if not named or parent.entry.get("name") == named[-1]]


def _column(name: object) -> str | None:
    """Return the column that a test's argument names, or None if it is an expression."""
    text = coerce.text(name) or ""
    if (bare := unquoted(text)) != text:
        return bare
    return text.partition(".")[0] if re.fullmatch(r"[\w.]+", text) else None


def _failures(result: Json) -> int | None:
    """Return a result's count of failures, which can be a decimal, or be quoted."""
    count = re.fullmatch(r"([0-9]{1,18})(\.0*)?", str(result.get("failures")))
    return int(count[1]) if count else None


def _check(test: Test, result: Json) -> ReportedCheck:
    status, count = str(result.get("status")), _failures(result)
    if status == "success":
        status = "fail" if count else "pass"
    is_warning = "warn" in (status, str(config_of(test.node.entry, "severity")).lower())
    severity = Severity.WARNING if is_warning else Severity.ERROR
    outcome = _STATUSES.get(status, QualityStatus.ERRORED)
    return ReportedCheck(test.name, outcome, severity, count, test.reads)
