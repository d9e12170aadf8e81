"""Merges and filters the column lineage from one dataset to one target."""

from collections.abc import Callable, Sequence

from lakegraph.model.lineage import Confidence
from lakegraph.sources.records import ColumnLineage
from lakegraph.sources.table_names import is_column_name


def combined(lineages: Sequence[ColumnLineage | None]) -> ColumnLineage | None:
    """Merge the several ways in which one dataset feeds one target. None means unknown."""
    if not (known := [each for each in lineages if each]):
        return None
    is_parsed = any(each.confidence is Confidence.PARSED for each in known)
    return ColumnLineage(
        frozenset(link for each in known for link in each.links),
        all(each and each.is_complete for each in lineages),
        Confidence.PARSED if is_parsed else known[0].confidence,
    )


def without_bad_names(
    lineage: ColumnLineage, may_name: Callable[[str], bool] = is_column_name
) -> ColumnLineage:
    """Drop the links whose names may not be stored. If any go, the lineage is incomplete."""
    kept = frozenset(link for link in lineage.links if all(map(may_name, link.names)))
    return lineage if kept == lineage.links else lineage._replace(links=kept, is_complete=False)
