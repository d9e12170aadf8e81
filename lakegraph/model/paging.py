"""Pages of a list, and warnings of what it leaves out. A cursor holds a sort key, not an offset."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits
from lakegraph.model.text import decode_opaque, encode_opaque, is_storable

# A warning names at most this many schemas or tables.
MAX_NAMES = 20
T = TypeVar("T")
SortKey: TypeAlias = tuple[str | int, ...]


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


class PageRequest(NamedTuple):
    first: int
    after: str | None = None
    name_contains: str | None = None

    def matches(self, name: str) -> bool:
        return not self.name_contains or self.name_contains.lower() in name.lower()


@dataclass(frozen=True, slots=True)
class Edge(Generic[T]):
    cursor: str
    node: T


@dataclass(frozen=True, slots=True)
class PageInfo:
    has_next_page: bool
    has_previous_page: bool
    start_cursor: str | None
    end_cursor: str | None


@dataclass(eq=False)
class Page(Generic[T]):
    """One page of a list, in the shape of a GraphQL connection."""

    nodes: Sequence[T]
    total_count: int | None
    has_next_page: bool
    has_previous_page: bool
    cursor_of: Callable[[T], str]

    @property
    def edges(self) -> list[Edge[T]]:
        return [Edge(self.cursor_of(node), node) for node in self.nodes]

    @property
    def page_info(self) -> PageInfo:
        start = self.cursor_of(self.nodes[0]) if self.nodes else None
        end = self.cursor_of(self.nodes[-1]) if self.nodes else None
        return PageInfo(self.has_next_page, self.has_previous_page, start, end)


@dataclass(eq=False)
class PartialPage(Page[T]):
    """A page of a list that spans catalogs, and so leaves out what an engine fails on."""

    warnings: Sequence[ListWarning]

    @classmethod
    def of(cls, page: Page[T], warnings: Sequence[ListWarning]) -> "PartialPage[T]":
        return cls(**vars(page), warnings=warnings)

    @property
    def total_is_exact(self) -> bool:
        return not self.warnings


class Count(NamedTuple):
    """The length of a list. With warnings it is only a lower bound."""

    total: int
    warnings: Sequence[ListWarning]


@dataclass(eq=False)
class CountedPage(PartialPage[T]):
    """A page of a list whose total takes more work, and so waits until it is asked for."""

    # Counts once, however often it is called.
    count: Callable[[], Awaitable[Count]]

    @classmethod
    def counting(
        cls, page: Page[T], warnings: Sequence[ListWarning], count: Callable[[], Awaitable[Count]]
    ) -> "CountedPage[T]":
        once = cache(lambda: asyncio.ensure_future(count()))
        return cls(**vars(page), warnings=warnings, count=once)


@dataclass(frozen=True)
class Order(Generic[T]):
    """The sort order of one kind of list, which makes its cursors and refuses any others."""

    name: str
    key: Callable[[T], SortKey]
    key_types: tuple[type, ...]

    def cursor(self, node: T) -> str:
        return encode_opaque(json.dumps([self.name, *self.key(node)], separators=(",", ":")))

    def start(self, request: PageRequest, limits: Limits) -> SortKey | None:
        """Validate the request, and return the sort key that the page starts after."""
        check_size(request.first, limits)
        return None if request.after is None else self._decode(request.after)

    def page(self, following: Sequence[T], request: PageRequest, total: int | None) -> Page[T]:
        """Build a page from the items after the cursor, with one extra if there are more."""
        has_next, has_previous = len(following) > request.first, request.after is not None
        return Page(following[: request.first], total, has_next, has_previous, self.cursor)

    def slice(self, nodes: Iterable[T], request: PageRequest, limits: Limits) -> Page[T]:
        """Return one page of a list that is all in memory."""
        after = self.start(request, limits)
        ordered = sorted(nodes, key=self.key)
        following = ordered if after is None else [n for n in ordered if self.key(n) > after]
        return self.page(following, request, len(ordered))

    def _decode(self, cursor: str) -> SortKey:
        try:
            name, *key = json.loads(decode_opaque(cursor))
        except (ValueError, TypeError, RecursionError):
            name, key = None, []
        is_ours = name == self.name and tuple(map(type, key)) == self.key_types
        if not is_ours or not all(map(_fits_the_store, key)):
            raise BadInput(f"`after` is not a cursor from a list of {self.name}.", ["after"])
        return tuple(key)


def check_size(first: int, limits: Limits) -> None:
    if first < 0:
        raise BadInput("`first` cannot be negative.", ["first"])
    limits.check("page_size", first, "`first`")


def _fits_the_store(value: str | int) -> bool:
    return is_storable(value) if isinstance(value, str) else abs(value) < 2**63
