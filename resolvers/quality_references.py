"""The one kind of quality rule that names another table."""

import strawberry

from loaders.catalog import EntityByRefLoader
from resolvers.catalog import Table
from resolvers.fields import Guard, batched_field, described
from resolvers.quality_types import COLUMN, QualityRule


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
