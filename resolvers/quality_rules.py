"""A table's quality config, and a type for each kind of rule."""

import strawberry

from lakegraph.model.quality import Severity
from resolvers.entities import Node
from resolvers.fields import Modelled, described
from resolvers.scalars import BigInt

COLUMN = "As in `Column.path`."


@strawberry.interface(description="A check on a table. Nulls fail only NotNullRule.")
class QualityRule(Modelled):
    name: str = described("Unique within its table.")
    severity: Severity = described("How much its failure matters.")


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
    min_rows: BigInt | None = described("Null is unbounded.")
    max_rows: BigInt | None = described("Null is unbounded.")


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
