"""The checks that keep a grant within what the granter sees and reads."""

from collections.abc import Collection, Iterable, Sequence
from typing import TypeVar

from lakegraph.access.access import Access
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Schema
from lakegraph.model.errors import BrokenTable, unwrap
from lakegraph.model.permissions import Mask, Permissions, Principal, RowFilter
from lakegraph.store.snapshot import read_schemas
from lakegraph.store.store import Store
from lakegraph.store.tree_queries import TABLES_IN

Item = TypeVar("Item", Mask, RowFilter)
NO_MASK = "MASK_NONE"


async def sees_all_of(
    store: Store, access: Access, caller: Caller, holder: Catalog | Schema
) -> bool:
    """Whether the caller sees everything that the snapshot has in a catalog or schema.

    Reserved schemas are left out, since they have policies of their own.
    """
    if isinstance(holder, Schema):
        schemas = [holder]
    else:
        stored = await store.read(read_schemas, [holder])
        schemas = [s for s in stored if not access.reserved.is_reserved(holder.name, s.name)]
        listed = unwrap((await access.tree.schemas(caller, [holder]))[holder])
        if not {each.row_id for each in schemas} <= {each.row_id for each in listed}:
            return False
    for schema in schemas:
        seen = unwrap((await access.tree.table_ids(caller, [schema]))[schema])
        tables = (await store.cached(TABLES_IN, [schema]))[schema]
        if not all(table.row_id in seen for table in tables):
            return False
        columns = await access.tree.columns(caller, [t for t in tables if not t.is_foreign])
        # The engine lists no column of a broken table, to anyone.
        sound = [t for t in tables if t in columns and not isinstance(columns[t], BrokenTable)]
        if sound and await access.tree.hidden_column_names(caller, sound):
            return False
    return True


def unmasked_columns(
    permissions: Permissions, granter: Collection[Principal], grantee: Collection[Principal]
) -> set[str]:
    """Return the columns that are masked for the granter, and not equally for the grantee."""

    def is_lifted(masks: Sequence[Mask]) -> bool:
        old, new = _applied(masks, granter), _applied(masks, grantee)
        if old is None or old.type == NO_MASK:
            return False
        return new is None or (old.type, old.expression) != (new.type, new.expression)

    by_column = grouped(permissions.masks, lambda mask: mask.column)
    return {column for column, masks in by_column.items() if is_lifted(masks)}


def lifts_row_filter(
    permissions: Permissions, granter: Collection[Principal], grantee: Collection[Principal]
) -> bool:
    """Whether the granter's rows are filtered, and the grantee's would not be in the same way."""
    old, new = (_applied(permissions.row_filters, each) for each in (granter, grantee))
    return bool(old and old.expression) and (old and old.expression) != (new and new.expression)


def _applied(items: Iterable[Item], principals: Collection[Principal]) -> Item | None:
    return next((item for item in items if item.principal in principals), None)
