"""Warnings about what a list leaves out because something failed."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

# A warning names at most this many schemas or tables.
MAX_NAMES = 20


class WarningCode(StrEnum):
    ENGINE_UNAVAILABLE = "ENGINE_UNAVAILABLE"
    CATALOG_UNAVAILABLE = "CATALOG_UNAVAILABLE"
    COLUMNS_UNAVAILABLE = "COLUMNS_UNAVAILABLE"
    STORE_FULL = "STORE_FULL"


@dataclass(frozen=True, slots=True)
class ListWarning:
    """One reason why a list may be incomplete. It names only what the caller sees."""

    code: WarningCode
    message: str
    catalog: str | None
    names: Sequence[str]


class Omissions:
    """A collector of failures, which makes one warning for each kind of failure and catalog."""

    def __init__(self, parent: "Omissions | None" = None) -> None:
        """`parent` is the collector of the whole request. Everything added here is added to it."""
        self._parent = parent
        self._names: dict[tuple[WarningCode, str], set[str]] = {}

    def add(self, code: WarningCode, catalog: str = "", name: str | None = None) -> None:
        self._names.setdefault((code, catalog), set()).update([name] if name else ())
        if self._parent is not None:
            self._parent.add(code, catalog, name)

    def __contains__(self, code: WarningCode) -> bool:
        return any(code is key[0] for key in self._names)

    @property
    def warnings(self) -> list[ListWarning]:
        return [_warning(*key, sorted(names)) for key, names in sorted(self._names.items())]


def _warning(code: WarningCode, catalog: str, names: Sequence[str]) -> ListWarning:
    listed = ", ".join(names[:MAX_NAMES])
    if len(names) > MAX_NAMES:
        listed += f" and {len(names) - MAX_NAMES:,} more"
    match code:
        case WarningCode.ENGINE_UNAVAILABLE:
            message = "An engine did not answer. Whatever it would list for you is left out."
        case WarningCode.CATALOG_UNAVAILABLE if names:
            message = (
                f"The catalog {catalog} did not list the tables of {listed}. They are left out."
            )
        case WarningCode.CATALOG_UNAVAILABLE:
            message = f"The catalog {catalog} did not answer. What it holds is left out."
        case WarningCode.COLUMNS_UNAVAILABLE:
            message = f"The columns of {listed} cannot be read. They are left out."
        case WarningCode.STORE_FULL:
            message = "The store's disk is full, so this may be behind the latest changes."
    return ListWarning(code, message, catalog or None, names[:MAX_NAMES])
