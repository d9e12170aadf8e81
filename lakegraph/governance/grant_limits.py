"""Whether a caller sees all that a catalog or schema holds."""

from lakegraph.access.access import Access
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Schema
from lakegraph.model.errors import BrokenTable, unwrap
from lakegraph.store.snapshot import read_schemas
from lakegraph.store.store import Store
from lakegraph.store.tree_queries import TABLES_IN


async def sees_all_of(
    store: Store, access: Access, caller: Caller, holder: Catalog | Schema
) -> bool:
    """As far as the snapshot knows. Reserved schemas have policies of their own."""
    if isinstance(holder, Schema):
        schemas = [holder]
    else:
        held = await store.read(read_schemas, [holder])
        schemas = [each for each in held if not access.reserved.is_reserved(holder.name, each.name)]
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
