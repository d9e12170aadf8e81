"""The types of data quality: a table's config, each kind of rule, runs and results."""

from datetime import datetime

import strawberry

from lakegraph.model.quality import QualityStatus, QualityTrigger, Severity
from resolvers.fields import Modelled, described
from resolvers.nodes import Node
from resolvers.scalars import BigInt

COLUMN = "As in `Column.path`."
TOLERATED_ROWS = "Up to this many rows."
TOLERATED_PERCENT = "Up to this share of all of the table's rows, from 0 to below 100."
OVERALL = "Of the results that you see. A WARNING that fails does not make it FAILED."


@strawberry.type(description="How many rows may fail a rule that still passes. One field is set.")
class Tolerance:
    rows: BigInt | None = described(TOLERATED_ROWS)
    percent: float | None = described(TOLERATED_PERCENT)


@strawberry.interface(description="A check on a table. Nulls fail only NotNullRule.")
class QualityRule(Modelled):
    name: str = described("Unique within its table.")
    severity: Severity = described("How much its failure matters.")
    tolerance: Tolerance | None = described("Null if one failing row fails it.")


@strawberry.type(description="A column has no nulls.")
class NotNullRule(QualityRule):
    column: str = described(COLUMN)


@strawberry.type(description="No two rows agree on all of some columns.")
class UniqueRule(QualityRule):
    columns: list[str] = described(COLUMN)


@strawberry.type(description="A column's values lie between inclusive bounds.")
class RangeRule(QualityRule):
    column: str = described(COLUMN)
    min: str | None = described("Read as the column's type. Null is unbounded.")
    max: str | None = described("Read as the column's type. Null is unbounded.")


@strawberry.type(description="A text column's values match a regular expression.")
class PatternRule(QualityRule):
    column: str = described(COLUMN)
    regex: str = described("With no look-around or back-references.")


@strawberry.type(description="A column's values come from a list.")
class AcceptedValuesRule(QualityRule):
    column: str = described(COLUMN)
    values: list[str] = described("Read as the column's type.")


@strawberry.type(description="The newest value of a date or timestamp column is recent.")
class FreshnessRule(QualityRule):
    column: str = described(COLUMN)
    max_age_seconds: int = described("How old it may be.")


@strawberry.type(description="The number of rows lies between inclusive bounds.")
class RowCountRule(QualityRule):
    min_rows: BigInt | None = described("The fewest rows that pass. Null is unbounded.")
    max_rows: BigInt | None = described("The most rows that pass. Null is unbounded.")


RULES = (
    *(NotNullRule, UniqueRule, RangeRule, PatternRule),
    *(AcceptedValuesRule, FreshnessRule, RowCountRule),
)


@strawberry.type(description="A table's quality rules, and when they are to run.")
class QualityConfig(Node):
    enabled: bool = described("Whether the schedule is on.")
    schedule: str | None = described("Cron, in UTC.")
    rules: list[QualityRule] = described("The rules on columns that you see, in the order saved.")
    version: int = described("0 until first saved.")


@strawberry.type(description="The result of one rule or check.")
class QualityResult:
    rule_name: str = described("The name that the rule or check had when it ran.")
    severity: Severity = described("How much its failure matters.")
    status: QualityStatus = described("Whether it passed, failed or could not be judged.")
    failed_row_count: BigInt | None = described(
        "Only for those with `EDIT_QUALITY`, and only where rows fail one by one."
    )
    message: str | None = described("Why, where the status and the count do not say.")
    source: str | None = described("The source that reported it. Null for a table's own rule.")
    ended_at: datetime | None = described("When its run ended.")


@strawberry.type(description="One run of a table's rules, or of another tool's checks on it.")
class QualityRun(Node):
    trigger: QualityTrigger = described("What started it.")
    actor: str | None = described("Who asked for it, and so whose masks and row filters applied.")
    source: str | None = described("The source that reported it.")
    started_at: datetime = described("When it was started.")
    ended_at: datetime | None = described("Null while it runs.")
    status: QualityStatus = described(OVERALL)
    results: list[QualityResult] = described("The results on columns that you see.")


@strawberry.type(description="The latest result of each current rule and check that you see.")
class QualitySummary:
    status: QualityStatus | None = described(f"{OVERALL} Null where none has run.")
    passed_count: int = described("How many passed.")
    failed_count: int = described("How many of severity ERROR failed.")
    warning_count: int = described("How many of severity WARNING failed.")
    errored_count: int = described(
        "How many could not be evaluated, or refer to a column or table that is gone."
    )
    withheld_count: int = described("How many are withheld from you. See `QualityStatus`.")
    not_run_count: int = described("The rules that have not run since they were last changed.")
    last_run_at: datetime | None = described("When the latest of them ended.")


@strawberry.type(description="An engine's copy of quality configs and results.")
class QualityStorageStatus:
    engine: str = described("The engine's name.")
    ready: bool = described("It passed its last contract check.")
    problems: list[str] = described("Why it did not.")
    pending_count: int = described("Your workspace's configs and runs that it does not have yet.")
    last_write_failed: bool = described("The last write failed, and will be retried.")
