"""Finds the masks and row filters that bind a granter and would not bind the grantee."""

from collections.abc import Collection, Iterable, Sequence
from typing import TypeVar

from lakegraph.model.batches import grouped
from lakegraph.model.permissions import Mask, Permissions, Principal, RowFilter

Item = TypeVar("Item", Mask, RowFilter)
NO_MASK = "MASK_NONE"


def unmasked_columns(
    permissions: Permissions, granter: Collection[Principal], grantee: Collection[Principal]
) -> set[str]:
    """The columns that are masked for the granter, and not in the same way for the grantee."""

    def is_lifted(masks: Sequence[Mask]) -> bool:
        own, other = _applied(masks, granter), _applied(masks, grantee)
        if own is None or own.type == NO_MASK:
            return False
        return other is None or (own.type, own.expression) != (other.type, other.expression)

    by_column = grouped(permissions.masks, lambda mask: mask.column)
    return {column for column, masks in by_column.items() if is_lifted(masks)}


def lifts_row_filter(
    permissions: Permissions, granter: Collection[Principal], grantee: Collection[Principal]
) -> bool:
    """Whether the granter's rows are filtered, and the grantee's would not be in the same way."""
    own, other = (_applied(permissions.row_filters, each) for each in (granter, grantee))
    return bool(own and own.expression) and (own and own.expression) != (other and other.expression)


def _applied(items: Iterable[Item], principals: Collection[Principal]) -> Item | None:
    return next((item for item in items if item.principal in principals), None)
