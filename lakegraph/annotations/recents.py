"""Keeps the datasets that each user opened last. Nobody else reads them, and none is logged."""

from datetime import datetime

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.access.partial import PartialList
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Dataset, Entity
from lakegraph.model.errors import Unsupported
from lakegraph.model.limits import Limits
from lakegraph.model.paging import check_size
from lakegraph.model.urn import Ref
from lakegraph.model.vocabulary import RecentView
from lakegraph.store.store import Store
from lakegraph.store.tables import recent_views
from lakegraph.store.transaction import Transaction


class RecentService:
    def __init__(self, store: Store, access: Access, limits: Limits) -> None:
        self._store = store
        self._access = access
        self._limits = limits

    async def latest(self, caller: Caller, first: int) -> list[RecentView]:
        """Return the caller's recent datasets that they can still see. Merged ones appear once."""
        check_size(first, self._limits)
        views = await self._store.read(_read, caller)
        partial_list = PartialList(self._access, caller)
        outcomes = await self._access.lookup.by_urns(caller, views, recheck=False)
        found = await partial_list.drop_undecided(outcomes)
        shown: dict[str, RecentView] = {}
        for urn, at in views.items():
            if len(shown) < first and (dataset := found.get(urn)):
                shown.setdefault(dataset.urn, RecentView(dataset, datetime.fromisoformat(at)))
        partial_list.raise_if_unavailable(shown)
        return list(shown.values())

    async def record(self, caller: Caller, ref: Ref) -> Entity:
        entity = await self._access.lookup.require(caller, ref)
        if not isinstance(entity, Dataset):
            raise Unsupported("Only views of a dataset are kept.")
        await self._access.capabilities.require(caller, entity, Capability.LINEAGE)

        def write(tx: Transaction) -> None:
            older = [[urn, at] for urn, at in _read(tx.db, caller).items() if urn != entity.urn]
            views = [[entity.urn, tx.now.isoformat()], *older]
            _save(tx, caller, views[: self._limits.recent_views])

        await self._store.write(write)
        return entity

    async def clear(self, caller: Caller) -> None:
        await self._store.write(_save, caller, [])


def _read(db: Connection, caller: Caller) -> dict[str, str]:
    return dict(db.scalar(select(recent_views.c.views).filter_by(person=caller.person)) or ())


def _save(tx: Transaction, caller: Caller, views: list[list[str]]) -> None:
    stored = tx.db.execute(select(recent_views).filter_by(person=caller.person))
    wanted = [{"person": caller.person, "views": views}] if views else []
    tx.reconcile(recent_views, ["person"], stored, wanted)
