"""The results of a table's quality rules, and of other tools' checks."""

from datetime import datetime

import strawberry

from lakegraph.model.quality import Severity
from lakegraph.model.quality_runs import QualityStatus, QualityTrigger
from resolvers.entities import Node
from resolvers.fields import described
from resolvers.scalars import BigInt

OVERALL = "Of the results that you see. A WARNING that fails does not make it FAILED."


@strawberry.type(description="The result of one rule or check.")
class QualityResult:
    rule_name: str = described("Its name at the time.")
    severity: Severity = described("How much its failure matters.")
    status: QualityStatus = described("How it went.")
    failed_row_count: BigInt | None = described(
        "Only for those with `EDIT_QUALITY`, and only where rows fail one by one."
    )
    message: str | None = described("Why, where the status and the count do not say.")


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
