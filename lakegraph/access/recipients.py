"""Decides what a notice may name to an owner, who receives it without making a request."""

from collections.abc import Collection, Mapping

from lakegraph.access.access import Access
from lakegraph.access.columns import VisibleColumns
from lakegraph.connectors.engine import DecidesByName
from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Dataset, Table
from lakegraph.model.errors import split_errors

# Keeps these listings apart from those for the owner's own token, which may have roles and groups.
_ISSUER = "owner"


async def seen_by_owner(
    access: Access, workspace: str, owner: Owner, datasets: Collection[Dataset]
) -> Mapping[Dataset, VisibleColumns]:
    """Find the datasets that an owner is known to see, each with the columns that they see.

    An engine is asked as the user. It can be asked about a group only if its rules go by names.
    Whatever it fails on, or cannot be asked, counts as hidden.
    """
    is_user = owner.kind is OwnerKind.USER
    name, groups = (owner.name, ()) if is_user else ("", (owner.name,))
    caller = Caller(name, workspace, _ISSUER, groups=groups, is_impersonated=True)

    def can_be_asked(table: Table) -> bool:
        engine = access.router.serving(workspace, table.schema.catalog)
        return is_user or bool(engine and isinstance(engine.client, DecidesByName))

    urns = [each.urn for each in datasets if isinstance(each, Table) and can_be_asked(each)]
    tables = await access.tree.tables_by_urn(caller, urns)
    seen: dict[Dataset, Dataset] = {}
    for dataset in datasets:
        if not isinstance(dataset, Table):
            if access.graph.allows_platform(caller, dataset.platform):
                seen[dataset] = dataset
        elif table := tables.get(dataset.urn):
            seen[dataset] = table
    columns, _ = split_errors(await access.columns(caller, seen.values()))
    return {d: VisibleColumns(visible, columns.get(visible, ())) for d, visible in seen.items()}
