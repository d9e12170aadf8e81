"""Runs rules on a table as one person, in one statement unless that fails."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from lakegraph.access.access import Access
from lakegraph.access.reads import Reads
from lakegraph.access.values import ColumnsRead
from lakegraph.connectors.reading import Reader, TableGone, fetch_one_row
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Column, Table
from lakegraph.model.errors import (
    Forbidden,
    LakegraphError,
    NotFound,
    StatementFailed,
    Unsupported,
    for_operator,
    unwrap,
)
from lakegraph.model.quality import QualityRule, QualityStatus, ReferencesRule, Verdict, columns_of
from lakegraph.quality.checks import Check, Scan, verdicts_of
from lakegraph.quality.validation import checked_rule
from lakegraph.sql.literals import named_column
from lakegraph.store.store import Store

# Enough to isolate a few bad rules, and a bound on the cost of a table that fails them all.
MAX_SPLITS = 20

log = logging.getLogger(__name__)


def errored(error: LakegraphError) -> Verdict:
    return Verdict(QualityStatus.ERRORED, message=error.message)


@dataclass
class Evaluation:
    store: Store
    access: Access
    who: Caller
    # By rule name. It is filled as results come, so that a deadline loses only the rest.
    verdicts: dict[str, Verdict]
    splits_left: int = MAX_SPLITS
    # The names of the rules whose values are masked or filtered for `who`.
    _restricted: set[str] = field(default_factory=set)

    async def run(self, urn: str, rules: Sequence[QualityRule]) -> None:
        await self.store.catch_up()
        table, columns = await current_table(self.access, self.who, urn)
        route = self.access.reads.route(self.who, table)
        reader = route.engine.client.reader
        scan = Scan(reader.syntax, route.path(table), columns, datetime.now(UTC))
        readings: dict[Check, ColumnsRead] = {}
        for rule in rules:
            try:
                check, readings[check] = await self._check(scan, table, rule)
            except LakegraphError as error:
                self.verdicts[rule.name] = errored(error)
        values = self.access.values
        unmasked = await values.are_unmasked(self.who, list(readings.values()), refresh=True)
        # If the engine does not say that values are unmasked, the verdict is only for this user.
        outcomes = zip(readings, unmasked, strict=True)
        self._restricted = {check.rule.name for check, outcome in outcomes if outcome is not True}
        if readings:
            await self._measure(reader, scan, list(readings))

    async def _check(
        self, scan: Scan, table: Table, rule: QualityRule
    ) -> tuple[Check, ColumnsRead]:
        """Validate a rule again, since the table may have changed, and build its check."""
        if not isinstance(rule, ReferencesRule):
            return scan.check(checked_rule(rule, scan.columns, ())), _reading(table, scan, rule)
        other, columns = await current_table(self.access, self.who, rule.to.urn or "")
        require_one_engine(self.access.reads, self.who, table, other)
        checked_rule(rule, scan.columns, columns)
        path = self.access.reads.route(self.who, other).path(other)
        referenced = named_column(columns, rule.to_column, ())
        reading = [*_reading(table, scan, rule), (other, referenced.parts[0])]
        return scan.reference(rule, path, referenced), reading

    async def _measure(self, reader: Reader, scan: Scan, checks: Sequence[Check]) -> None:
        try:
            row = await fetch_one_row(reader, self.who, scan.query(checks))
        except (StatementFailed, Forbidden, TableGone) as error:
            if len(checks) > 1 and self.splits_left:
                self.splits_left -= 1
                await self._measure(reader, scan, checks[: len(checks) // 2])
                await self._measure(reader, scan, checks[len(checks) // 2 :])
                return
            log.warning("Quality rules on %s: %s", scan.table, for_operator(error))
            self.verdicts.update({check.rule.name: errored(error) for check in checks})
        else:
            for check, verdict in verdicts_of(checks, row).items():
                name, user = check.rule.name, self.who.username
                is_restricted = name in self._restricted
                self.verdicts[name] = verdict._replace(ran_as=user, was_restricted=is_restricted)


async def current_table(access: Access, who: Caller, urn: str) -> tuple[Table, list[Column]]:
    """Find a table and its columns. The engine is asked again, since either may have changed."""
    table = unwrap((await access.lookup.by_urns(who, [urn], recheck=True))[urn])
    if not isinstance(table, Table):
        raise NotFound("Whoever it ran as does not see a table that it reads.")
    await access.capabilities.require(who, table, Capability.READ_QUALITY)
    return table, await access.tree.columns_of(who, table, max_age=0)


def _reading(table: Table, scan: Scan, rule: QualityRule) -> ColumnsRead:
    columns = (named_column(scan.columns, path, ()).parts[0] for path in columns_of(rule))
    return [(table, None), *((table, column) for column in columns)]


def require_one_engine(reads: Reads, who: Caller, table: Table, other: Table) -> None:
    if reads.route(who, table).engine.name != reads.route(who, other).engine.name:
        raise Unsupported("A rule cannot refer to a table of another engine.")
