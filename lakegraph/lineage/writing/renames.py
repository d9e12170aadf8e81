"""Writes the renames of datasets and columns that a source reports."""

from collections.abc import Mapping, Sequence

from lakegraph.identity.column_renames import ColumnRename, write_column_renames
from lakegraph.identity.entity_resolver import ChangedNames
from lakegraph.lineage.writing.name_facts import write_once
from lakegraph.lineage.writing.stored_forms import former_name, node_name
from lakegraph.sources.records import DatasetRecord
from lakegraph.store.names import Name
from lakegraph.store.tables import renames
from lakegraph.store.transaction import Transaction


def write_renames(
    tx: Transaction,
    source: str,
    datasets: Sequence[DatasetRecord],
    ids: Mapping[Name, int],
    touched: ChangedNames,
    *,
    is_trusted: bool,
) -> None:
    given = [
        (ids[former_name(each.renamed_from)], ids[node_name(each.name)], each.at)
        for each in datasets
        if each.renamed_from
    ]
    written = write_once(
        tx, renames, ("name_id", "new_id", "renamed_at"), source, given, is_trusted=is_trusted
    )
    touched.datasets |= written.values("name_id", "new_id")
    of_columns = [
        ColumnRename(ids[node_name(each.name)], *each.renamed_column, each.at)
        for each in datasets
        if each.renamed_column
    ]
    touched.has_column_renames |= write_column_renames(
        tx, source, of_columns, is_trusted=is_trusted
    )
