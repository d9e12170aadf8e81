"""Builds a list from the engines that answer, with a warning for each part that fails."""

from collections.abc import Collection, Mapping, Sized
from typing import TypeVar

from lakegraph.access.access import Access
from lakegraph.access.documents import Failures, VisibleTree, is_refusal
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Column, Dataset, Schema, Table
from lakegraph.model.errors import (
    DependencyUnavailable,
    Forbidden,
    LakegraphError,
    Outcome,
    StoreFull,
    split_errors,
)
from lakegraph.model.paging import ListWarning, Omissions, WarningCode

K = TypeVar("K")
T = TypeVar("T")


class PartialList:
    """One caller's view of the catalogs, for one list that spans them.

    Whatever an engine fails on is left out, with a warning. A warning comes only from the failure
    of something that the caller sees, so it reveals nothing hidden.
    """

    def __init__(
        self, access: Access, caller: Caller, platforms: Collection[str] | None = None
    ) -> None:
        """With `platforms`, the list leaves out the catalogs of other platforms."""
        self._access = access
        self._caller = caller
        self._platforms = platforms
        self._request_omissions = caller.work.omissions if caller.work else Omissions()
        self._omissions = Omissions(self._request_omissions)
        self._listed: set[str] = set()
        self._down: set[str] = set()
        self._failure: LakegraphError | None = None
        # Whether an engine, catalog or schema has failed, with or without a warning.
        self._is_explained = False
        self._is_all_down = False

    @property
    def warnings(self) -> list[ListWarning]:
        if WarningCode.STORE_FULL in self._request_omissions:
            self._omissions.add(WarningCode.STORE_FULL)
        return self._omissions.warnings

    def raise_if_unavailable(self, found: Sized) -> None:
        """Fail if every engine is down, or if no catalog answered and nothing was found."""
        if self._failure and (self._is_all_down or (not found and self._listed <= self._down)):
            raise self._failure.with_traceback(None)

    @property
    def outage(self) -> LakegraphError | None:
        """The error for one thing that was not found, if it may be in what did not answer."""
        codes = (WarningCode.ENGINE_UNAVAILABLE, WarningCode.CATALOG_UNAVAILABLE)
        warning = next((each for each in self.warnings if each.code in codes), None)
        return DependencyUnavailable("engine", warning.message) if warning else None

    async def catalogs(self) -> list[Catalog]:
        """List the caller's catalogs in name order."""
        listed, failed = split_errors(await self._access.tree.catalogs_by_engine(self._caller))
        catalogs = [c for group in listed.values() for c in group if self._is_wanted(c)]
        await self._record_failures(dict(failed.items()), catalogs, is_any_engine_up=bool(listed))
        return sorted(catalogs, key=lambda catalog: catalog.name)

    async def schemas(self, catalogs: Collection[Catalog]) -> list[Schema]:
        listed, failed = split_errors(await self._access.tree.schemas(self._caller, catalogs))
        await self._record_failures(dict(failed.items()))
        return [schema for group in listed.values() for schema in group]

    async def whole_tree(self, within: Catalog | Schema | None = None) -> VisibleTree:
        """List all the catalogs, schemas and tables.

        A list of jobs or of reported names starts with this, so that its warnings do not depend
        on which hidden ones it comes across.
        """
        listing = await self._access.documents.listed(self._caller, within)
        catalogs = list(filter(self._is_wanted, listing.catalogs))
        is_up = listing.is_any_engine_up
        await self._record_failures(listing.failures, catalogs, is_any_engine_up=is_up)
        return listing

    async def columns(self, datasets: Collection[Dataset]) -> dict[Dataset, list[Column]]:
        listed, failed = split_errors(await self._access.columns(self._caller, datasets))
        self.warn_of_columns({t: error for t, error in failed.items() if isinstance(t, Table)})
        return listed

    def warn_of_columns(self, failed: Mapping[Table, LakegraphError]) -> None:
        """Warn that the columns of these tables could not be read."""
        for table, error in failed.items():
            if self._is_engine_error(error) and not isinstance(error, Forbidden):
                catalog = table.schema.catalog.name
                self._omissions.add(WarningCode.COLUMNS_UNAVAILABLE, catalog, table.qualified_name)

    def drop_failures(self, outcomes: Mapping[K, Outcome[T]]) -> dict[K, T]:
        """Leave out what an engine failed on, without a warning."""
        found, failed = split_errors(outcomes)
        for error in failed.values():
            self._is_engine_error(error)
        return found

    async def drop_undecided(self, outcomes: Mapping[K, Outcome[T]]) -> dict[K, T]:
        """Leave out the entities whose visibility an engine failed to decide, with a warning."""
        found = self.drop_failures(outcomes)
        if len(found) < len(outcomes) and not self._is_explained:
            await self.whole_tree()
            if not (self._is_explained or self.warnings):
                self._omissions.add(WarningCode.ENGINE_UNAVAILABLE)
        return found

    def warn_of_full_store(self) -> None:
        """Warn that a full disk keeps the latest changes out of the list."""
        self._omissions.add(WarningCode.STORE_FULL)

    async def _record_failures(
        self, failures: Failures, listed: Collection[Catalog] = (), *, is_any_engine_up: bool = True
    ) -> None:
        self._listed.update(catalog.name for catalog in listed)
        for parent, error in failures.items():
            if is_refusal(parent, error) or not self._is_engine_error(error):
                continue
            self._is_explained = True
            matters = await self._warn_about(parent)
            self._is_all_down |= matters and not is_any_engine_up
            if matters or not is_any_engine_up:
                self._failure = self._failure or error

    async def _warn_about(self, parent: str | Catalog | Schema) -> bool:
        """Warn that an engine, a catalog or a schema failed. Returns whether that matters here."""
        if isinstance(parent, Schema):
            if is_wanted := self._is_wanted(parent.catalog):
                catalog, code = parent.catalog.name, WarningCode.CATALOG_UNAVAILABLE
                self._omissions.add(code, catalog, parent.qualified_name)
            return is_wanted
        catalogs: list[Catalog] | None = [parent] if isinstance(parent, Catalog) else None
        if isinstance(parent, str):
            catalogs = await self._access.dropped_objects.catalogs(self._caller, parent)
        if catalogs is None:
            self._omissions.add(WarningCode.ENGINE_UNAVAILABLE)
            return True
        names = [catalog.name for catalog in catalogs if self._is_wanted(catalog)]
        for name in names:
            self._omissions.add(WarningCode.CATALOG_UNAVAILABLE, name)
        self._down.update(names)
        return bool(names)

    def _is_engine_error(self, error: LakegraphError) -> bool:
        """Tell whether an engine is at fault. A store error is raised, except a full disk."""
        if isinstance(error, StoreFull):
            self.warn_of_full_store()
            return False
        if error.details.get("dependency") == "store":
            raise error.with_traceback(None)
        return True

    def _is_wanted(self, catalog: Catalog) -> bool:
        return self._platforms is None or catalog.platform in self._platforms
