"""Saving a table's quality config and running it, and the rule that names another table."""

from typing import Any

import strawberry
from strawberry import Maybe
from strawberry.utils.str_converters import to_camel_case

from lakegraph.model import entities, quality
from lakegraph.model.capability import Capability
from lakegraph.model.quality import RULE_TYPES, QualityDraft, Severity
from loaders.catalog import EntityByRefLoader
from resolvers.catalog import Table
from resolvers.context import Info
from resolvers.fields import Guard, Input, batched_field, described, mutation, optional, root_field
from resolvers.quality_types import (
    COLUMN,
    TOLERATED_PERCENT,
    TOLERATED_ROWS,
    QualityRule,
    QualityRun,
    QualityStorageStatus,
)
from resolvers.refs import RefInput
from resolvers.scalars import BigInt


# This rule names `Table`, whose module imports the other rules.
@strawberry.type(description="Each of a column's values is found in another table's column.")
class ReferencesRule(QualityRule):
    column: str = described(COLUMN)
    to: Table | None = batched_field(
        EntityByRefLoader,
        key="to",
        needs=Guard.VISIBLE,
        description="The other table. Null once it is gone.",
    )
    to_column: str = described(COLUMN)


@strawberry.input(description="A column has no nulls.")
class NotNullInput:
    column: str = described(COLUMN)


@strawberry.input(description="No two rows agree on all of some columns.")
class UniqueInput:
    columns: list[str] = described(COLUMN)


@strawberry.input(description="Bounds are inclusive, and read as the column's type.")
class RangeInput:
    column: str = described(COLUMN)
    min: str | None = optional("The lowest value.")
    max: str | None = optional("The highest value.")


@strawberry.input(description="A text column's values match a regular expression.")
class PatternInput:
    column: str = described(COLUMN)
    regex: str = described("With no look-around or back-references.")


@strawberry.input(description="A column's values come from a list.")
class AcceptedValuesInput:
    column: str = described(COLUMN)
    values: list[str] = described("Read as the column's type.")


@strawberry.input(description="The newest value of a date or timestamp column is recent.")
class FreshnessInput:
    column: str = described(COLUMN)
    max_age_seconds: int = described("How old it may be.")


@strawberry.input(description="The number of rows lies between inclusive bounds.")
class RowCountInput:
    min_rows: BigInt | None = optional(
        "The fewest rows that pass. Left out, there is no lower bound."
    )
    max_rows: BigInt | None = optional(
        "The most rows that pass. Left out, there is no upper bound."
    )


@strawberry.input(description="Each of a column's values is found in another table's column.")
class ReferencesInput:
    column: str = described(COLUMN)
    to: RefInput = described("The table that must have each value.")
    to_column: str = described(COLUMN)


@strawberry.input(one_of=True, description="One typed check. It is never SQL.")
class QualityCheckInput:
    not_null: Maybe[NotNullInput] = described("A column has no nulls.")
    unique: Maybe[UniqueInput] = described("No value occurs twice.")
    range: Maybe[RangeInput] = described("A column's values lie within bounds.")
    pattern: Maybe[PatternInput] = described("A column's values match a regular expression.")
    accepted_values: Maybe[AcceptedValuesInput] = described("A column has only values from a list.")
    freshness: Maybe[FreshnessInput] = described("A column's latest time is recent enough.")
    row_count: Maybe[RowCountInput] = described("Enough rows, and not too many.")
    references: Maybe[ReferencesInput] = described("Found in another table.")


@strawberry.input(one_of=True, description="How many rows may fail a rule that still passes.")
class ToleranceInput:
    rows: Maybe[BigInt] = described(TOLERATED_ROWS)
    percent: Maybe[float] = described(TOLERATED_PERCENT)

    def to_model(self) -> quality.Tolerance:
        return quality.Tolerance(**{name: it.value for name, it in vars(self).items() if it})


@strawberry.input(description="A named check.")
class QualityRuleInput:
    name: str = described("Unique within its table.")
    severity: Severity = described("How much its failure matters.", default=Severity.ERROR)
    check: QualityCheckInput = described("What it checks.")
    tolerance: ToleranceInput | None = optional("For any check but `freshness` and `rowCount`.")

    def to_model(self) -> quality.QualityRule:
        ((check, given),) = [
            (name, maybe.value) for name, maybe in vars(self.check).items() if maybe
        ]
        fields: dict[str, Any] = {
            name: value.to_model() if isinstance(value, RefInput) else value
            for name, value in vars(given).items()
        }
        fields["tolerance"] = self.tolerance.to_model() if self.tolerance else None
        return RULE_TYPES[to_camel_case(check)](name=self.name, severity=self.severity, **fields)


@strawberry.input(description="A table's whole quality config.")
class SaveQualityConfigInput:
    ref: RefInput = described("The table whose rules are replaced.")
    enabled: bool = described("Whether the schedule is on.")
    schedule: str | None = optional("Cron, five fields, in UTC.")
    rules: list[QualityRuleInput] = described("They replace those that you see. The others stay.")
    expected_version: int = described("CONFLICT unless it is the stored version.")


@strawberry.type(description="The result of a save.")
class QualityConfigPayload:
    table: entities.Table = described("The table, with its new config.", graphql_type=Table)


@strawberry.input(description="A table whose rules are to run.")
class RunQualityRulesInput:
    ref: RefInput = described("The table whose rules are to run.")


@strawberry.type(description="A run that has been started.")
class QualityRunPayload:
    table: entities.Table = described("The table whose rules are running.", graphql_type=Table)
    run: quality.QualityRun = described("Follow it with `node`.", graphql_type=QualityRun)


@strawberry.type
class QualityQuery:
    @root_field(list[QualityStorageStatus] | None, needs=Guard.ADMIN)
    async def quality_storages(self, info: Info) -> list[quality.QualityStorageStatus]:
        """One for each engine that keeps a copy of quality configs and results."""
        return await info.services.quality.exports.statuses(info.caller)


@strawberry.type
class QualityMutation:
    @mutation(needs=Capability.EDIT_QUALITY)
    async def run_quality_rules(
        self, info: Info, input: Input[RunQualityRulesInput]
    ) -> QualityRunPayload:
        """Runs the rules that you see: as their authors where the engine impersonates users, and
        otherwise as you. Returns at once, with the run RUNNING. If your run of the same rules has
        not ended, it returns that run.
        """
        run = await info.services.quality.runner.request(info.caller, input.ref.to_model())
        return QualityRunPayload(table=run.table, run=run)

    @mutation(needs=Capability.EDIT_QUALITY)
    async def save_quality_config(
        self, info: Info, input: Input[SaveQualityConfigInput]
    ) -> QualityConfigPayload:
        """Checks the rules against the table's columns, and saves all or nothing."""
        rules = [rule.to_model() for rule in input.rules]
        draft = QualityDraft(input.enabled, input.schedule, rules, input.expected_version)
        table = await info.services.quality.configs.save(info.caller, input.ref.to_model(), draft)
        return QualityConfigPayload(table=table)
