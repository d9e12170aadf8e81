"""`lakegraph check diff`, which compares two versions locally and runs `checkChanges` on that."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from gateway.cli.asking import Ask
from gateway.cli.ingesting import assigned_values, source_settings
from lakegraph.model.batches import batched
from lakegraph.model.caller import DEFAULT_WORKSPACE
from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits
from lakegraph.model.paths import column_path
from lakegraph.runtime.files import exists
from lakegraph.sources.dbt.source import DbtSettings, holds_dbt
from lakegraph.sources.diff.comparison import Comparison, Diff, Difference
from lakegraph.sources.diff.dbt_versions import DbtVersions
from lakegraph.sources.diff.script_versions import ScriptVersions
from lakegraph.sources.records import ReportedName
from lakegraph.sources.sql.source import SqlSettings

CHANGES_PER_REQUEST = 25
COPIES_PER_REQUEST = 2_000
WEEK = timedelta(days=7)
CHANGES = """
query Diff($changes: [ProposedChange!]!, $week: DateTime!) {
  checkChanges(changes: $changes) {
    checks {
      safe truncated doubts typeChange
      brokenContracts { contractId name version }
      dataset { id ...Readers }
      column { dataType week: usage(since: $week) { ...Totals } usage { ...Totals } }
      breaks { ...Reached } mayBreak { ...Reached } affected { ...Reached }
      untraced { source place cause }
      owners { kind name }
      warnings { source message }
    }
  }
}
fragment Readers on Dataset { week: usage(since: $week) { ...Totals } usage { ...Totals } }
fragment Totals on Usage { userCount queryCount uncertainCount lastQueriedAt observed { days } }
fragment Reached on Breakage {
  node {
    key kind hops
    entity {
      name qualifiedName platform
      ... on Dataset { week: usage(since: $week) { userCount } }
    }
  }
  path { key } columns owners { kind name }
}"""
COPIES = """
query Copies($copies: [ProposedCopy!]) {
  checkChanges(changes: [], copies: $copies) { carriedTags { origin { qualifiedName } into tags } }
}"""


class Verdict(StrEnum):
    """The outcomes of one change, from the worst to the best."""

    BREAKS = "breaks"
    NOT_FOUND = "not found"
    MAY_BREAK = "may break"
    IN_DOUBT = "in doubt"
    SAFE = "safe"


class Finding(NamedTuple):
    difference: Difference
    # Its `ChangeCheck`, or None if the gateway does not know its table or column.
    check: Mapping[str, Any] | None

    @property
    def verdict(self) -> Verdict:
        check = self.check
        if self.difference.still_used_by or (
            check and (check["breaks"] or check["brokenContracts"])
        ):
            return Verdict.BREAKS
        if check is None:
            return Verdict.NOT_FOUND
        if check["safe"]:
            return Verdict.SAFE
        if check["truncated"]:
            return Verdict.BREAKS
        return Verdict.MAY_BREAK if check["mayBreak"] or check["untraced"] else Verdict.IN_DOUBT


class CheckedDiff(NamedTuple):
    # The worst come first.
    findings: Sequence[Finding]
    carried_tags: Sequence[Mapping[str, Any]]
    # Why a change may have gone unnoticed.
    doubts: Sequence[str]

    def exit_status(self, *, allows_maybe: bool) -> int:
        verdicts = {finding.verdict for finding in self.findings}
        if Verdict.BREAKS in verdicts:
            return 1
        # With nothing found at all, the names are probably those of another system.
        if Verdict.NOT_FOUND in verdicts and not (allows_maybe and len(verdicts) > 1):
            return 2
        is_safe = verdicts <= {Verdict.SAFE} and not (self.carried_tags or self.doubts)
        return 0 if is_safe or allows_maybe else 1


def read_diff(old: Path, new: Path, assignments: Sequence[str]) -> Diff:
    for path in (old, new):
        if not exists(path):
            raise BadInput(f"{path}: There is no such file or folder.")
    if holds_dbt(old) != holds_dbt(new):
        raise BadInput(f"Only one of {old} and {new} is a dbt project, target or manifest.")
    assigned, limits = assigned_values(assignments), Limits()
    if holds_dbt(old) and assigned.keys() & {"catalog", "run_results"}:
        raise BadInput("Each manifest's catalog.json is taken from beside it.")
    kind = "dbt" if holds_dbt(old) else "sql"
    match [source_settings(kind, path, DEFAULT_WORKSPACE, assigned) for path in (old, new)]:
        case [DbtSettings() as before, DbtSettings() as after]:
            return Comparison(DbtVersions(before, after, limits), limits).run()
        case [SqlSettings() as first, SqlSettings() as second]:
            return Comparison(ScriptVersions(first, second, limits), limits).run()
    raise AssertionError(kind)


async def check_diff(diff: Diff, ask: Ask) -> CheckedDiff:
    week, findings, carried = (datetime.now(UTC) - WEEK).isoformat(), list[Finding](), []
    # Even no changes are sent, so that a wrong address or token does not pass for a while.
    for batch in list(batched(diff.differences, CHANGES_PER_REQUEST)) or [[]]:
        answer = await ask(CHANGES, {"changes": list(map(_proposed, batch)), "week": week})
        findings += map(Finding, batch, answer["checkChanges"]["checks"])
    for copies in batched(diff.copies, COPIES_PER_REQUEST):
        given = [{"ref": _ref(t), "column": column_path([c]), "into": to} for t, c, to in copies]
        carried += (await ask(COPIES, {"copies": given}))["checkChanges"]["carriedTags"]
    findings.sort(key=lambda finding: list(Verdict).index(finding.verdict))
    return CheckedDiff(findings, carried, diff.doubts)


def _proposed(difference: Difference) -> dict[str, object]:
    return {
        "ref": _ref(difference.table),
        "column": difference.column and column_path(difference.column.split(".")),
        "change": difference.change.value,
        "oldType": difference.old_type,
        "newType": difference.new_type,
        "adapted": list(map(_ref, difference.adapted)),
    }


def _ref(name: ReportedName) -> dict[str, object]:
    return {"openLineage": name._asdict()}
