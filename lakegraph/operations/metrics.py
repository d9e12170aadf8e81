"""The metrics that are read from the store at each scrape, and so are equal on every replica."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from prometheus_client.metrics_core import GaugeMetricFamily, Metric
from sqlalchemy import Connection, exists, func, select

from lakegraph.catalog.syncs import SyncService
from lakegraph.model.entities import EntityKind
from lakegraph.model.errors import DependencyUnavailable, StoreFull, outcome_of
from lakegraph.model.governance import TagSyncState
from lakegraph.model.health import SyncKey, SyncState
from lakegraph.model.lineage import UnmatchedReason
from lakegraph.store.graph import IS_PRESENT
from lakegraph.store.store import Store
from lakegraph.store.syncs import read_statuses
from lakegraph.store.tables import entities, relations, tag_syncs


class StoreMetrics:
    def __init__(self, store: Store, syncs: SyncService) -> None:
        self._store = store
        self._syncs = syncs

    async def read(self, *, with_names: bool) -> list[Metric]:
        """Read the metrics. One that cannot be read is left out, and is never reported as zero."""
        try:
            keys = [each.key for each in await self._syncs.syncables() if each.interval_seconds]
            figures = await self._store.read(
                lambda db: [*_of_syncs(db, keys, with_names), _unmatched(db), *_of_tags(db)]
            )
            figures.append(await self._room())
        except DependencyUnavailable:
            figures = []
        about = "Whether the figures that come from the store could be read."
        return [GaugeMetricFamily("lakegraph_store_up", about, float(bool(figures))), *figures]

    async def _room(self) -> Metric:
        is_full = isinstance(await outcome_of(self._store.probe()), StoreFull)
        about = "Whether the store's disk has room for a write."
        return GaugeMetricFamily("lakegraph_store_has_room", about, float(not is_full))


def _of_syncs(db: Connection, keys: Sequence[SyncKey], with_names: bool) -> Iterator[Metric]:
    labels = SyncKey._fields if with_names else SyncKey._fields[:1]
    lags: dict[tuple[str, ...], float] = {}
    unwell = Counter[tuple[str, ...]]()
    for key, status in zip(keys, read_statuses(db, keys), strict=True):
        group = key[: len(labels)]
        lag = _seconds_since(status.succeeded_at) if status.succeeded_at else float("inf")
        lags[group] = max(lag, lags.get(group, 0))
        unwell[group] += status.state in (SyncState.FAILED, SyncState.HELD)
    for name, about, values in (
        ("sync_lag_seconds", "Since a scheduled sync last succeeded, at worst.", lags),
        ("failing_syncs", "Scheduled syncs whose last run failed or was held.", unwell),
    ):
        yield (gauge := GaugeMetricFamily(f"lakegraph_{name}", about, labels=labels))
        for group, value in values.items():
            gauge.add_metric(group, value)


def _unmatched(db: Connection) -> Metric:
    e = entities.c
    is_table = exists().where(relations.c.urn == e.urn, relations.c.removed_at.is_(None))
    query = select(e.is_governed, func.count()).where(e.kind == EntityKind.DATASET, IS_PRESENT)
    counts = dict(db.execute(query.where(~is_table).group_by(e.is_governed)).all())
    about = "Datasets that were reported and are no engine's table."
    gauge = GaugeMetricFamily("lakegraph_unmatched_names", about, labels=["reason"])
    gauge.add_metric([UnmatchedReason.NOT_LISTED], counts.get(True, 0))
    gauge.add_metric([UnmatchedReason.OTHER_SYSTEM], counts.get(False, 0))
    return gauge


def _of_tags(db: Connection) -> Iterator[Metric]:
    t = tag_syncs.c
    is_waiting = t.is_wanted.is_not(None) & (t.state != TagSyncState.APPLIED)
    count, oldest = db.execute(select(func.count(), func.min(t.since)).where(is_waiting)).one()
    about = "Confirmed tags, and removals, that a policy engine is not known to have."
    yield GaugeMetricFamily("lakegraph_unapplied_tags", about, count)
    lag = _seconds_since(oldest) if oldest else 0
    yield GaugeMetricFamily("lakegraph_tag_sync_lag_seconds", "The age of the oldest.", lag)


def _seconds_since(moment: datetime) -> float:
    return (datetime.now(UTC) - moment).total_seconds()
