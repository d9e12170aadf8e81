"""The `superset` source: builds records for charts and dashboards, and for what feeds them."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.runtime.http import WebApi
from lakegraph.sources import coerce
from lakegraph.sources.contract import Problem, ReadContext, SourceKind
from lakegraph.sources.problems import PROBLEMS_SHOWN, part_of, tally
from lakegraph.sources.records import AssetRecord, EdgeRecord, Record, Snapshot
from lakegraph.sources.superset.charts import charts_drawn_in, usage_of
from lakegraph.sources.superset.content import Asset, Chart, Content, Dashboard, Dataset, part
from lakegraph.sources.superset.server import PLACE, ApiSession, SupersetServer
from lakegraph.sources.superset.settings import SupersetSettings, locate
from lakegraph.sources.superset.tables import Reads, Tables
from lakegraph.sources.superset.usage import Usage, datasets_targeted, filter_usages

_PAGES = {
    EntityKind.CHART: "/explore/?slice_id={}",
    EntityKind.DASHBOARD: "/superset/dashboard/{}/",
}


def read(settings: SupersetSettings, context: ReadContext) -> Iterator[Record | Problem]:
    content = _content(settings, context)
    assets, warnings = AssetBuilder(content, settings, context), []
    yield from content.problems
    for item in assets.records():
        if isinstance(item, Problem) and item.part is None:
            warnings.append(item)
        else:
            yield item
    yield from (Problem(PLACE, it, is_minor=True) for it in sorted(assets.connection_warnings))
    yield from warnings[:PROBLEMS_SHOWN]
    if len(warnings) > PROBLEMS_SHOWN:
        yield Problem(PLACE, f"Notes: {tally(len(warnings))}", is_minor=True)
    yield Snapshot(covers=part_of(settings.path) if settings.path else "")


def _content(settings: SupersetSettings, context: ReadContext) -> Content:
    if settings.path:
        from lakegraph.sources.superset.export import read_export  # PyYAML is slow to import.

        return read_export(settings.path, settings.files(context.limits))
    with WebApi("Superset", settings.url or "", settings, context.limits) as web:
        return SupersetServer(ApiSession(web, settings)).content()


class AssetBuilder:
    """Builds the records. An export is one part, and on a server each asset is its own."""

    def __init__(self, content: Content, settings: SupersetSettings, context: ReadContext) -> None:
        self._content = content
        self._settings = settings
        self._context = context
        self._at = datetime.now(UTC)
        self._tables: dict[Dataset, Tables] = {}
        self._usages: dict[str, Usage] = {}
        self.connection_warnings: set[str] = set()

    def records(self) -> Iterator[Record | Problem]:
        for chart in self._content.charts.values():
            yield from self._chart(chart)
        for dashboard in self._content.dashboards.values():
            yield from self._dashboard(dashboard)

    def _chart(self, chart: Chart) -> Iterator[Record | Problem]:
        content = self._content
        yield (record := self._record(EntityKind.CHART, chart, "slice_name"))
        if dataset := content.datasets.get(chart.dataset or ""):
            self._usages[chart.key] = usage_of(chart, dataset)
            yield from self._table_edges(record, [self._usages[chart.key]])
        elif chart.dataset in content.unread:
            yield _warning(record, "Its dataset could not be read.", keeps_edges=True)
        else:
            yield _warning(record, "It has no dataset, or one that was not found.")
        drawn = {None if n is None else content.chart_keys.get(n) for n in charts_drawn_in(chart)}
        yield from self._chart_edges(record, drawn - {chart.key})

    def _dashboard(self, dashboard: Dashboard) -> Iterator[Record | Problem]:
        content = self._content
        yield (record := self._record(EntityKind.DASHBOARD, dashboard, "dashboard_title"))
        yield from self._chart_edges(record, dashboard.charts)
        targeted = datasets_targeted(dashboard)
        shown = {content.charts[key].dataset for key in dashboard.charts if key in content.charts}
        if not content.unread.isdisjoint({*targeted, *shown}):
            yield _warning(record, "One of its datasets could not be read.", keeps_edges=True)
        if not content.unread.isdisjoint({*targeted, *shown, *dashboard.charts}):
            # Edges built from the rest would replace complete column mappings with partial ones.
            return
        if targeted - content.datasets.keys():
            yield _warning(record, "The dataset of one of its filters was not found.")
        usages = filter_usages(dashboard, content.datasets, self._usages)
        yield from self._table_edges(record, usages)

    def _record(self, kind: EntityKind, asset: Asset, title_key: str) -> AssetRecord:
        page = _PAGES[kind].format(asset.number)
        return AssetRecord(
            self._settings.asset(kind, asset.key),
            self._at,
            title=coerce.title(asset.entry.get(title_key)) or asset.key,
            subtype=coerce.first_label(asset.entry.get("viz_type")),
            url=None if asset.number is None else self._settings.link(page),
            description=coerce.text(asset.entry.get("description")),
            tags=asset.tags,
            owners=asset.owners,
            part=part_of(self._settings.path) if self._settings.path else part(kind, asset.key),
        )

    def _chart_edges(
        self, target: AssetRecord, keys: Iterable[str | None]
    ) -> Iterator[EdgeRecord | Problem]:
        content, wanted = self._content, set(keys)
        found = {key for key in wanted if key and key in content.charts}
        for key in sorted(found):
            origin, kind = self._settings.asset(EntityKind.CHART, key), LineageEdgeKind.FEEDS
            yield EdgeRecord(origin, target.name, kind, Confidence.DECLARED, part=target.part)
        if wanted & content.unread:
            yield _warning(target, "One of its charts could not be read.", keeps_edges=True)
        elif wanted - found:
            yield _warning(target, "It shows a chart that was not found.")

    def _table_edges(
        self, target: AssetRecord, usages: list[Usage]
    ) -> Iterator[EdgeRecord | Problem]:
        reads, declared = Reads(), set()
        for usage in usages:
            tables = self._tables_of(usage.dataset)
            reads.add(tables.reads(usage))
            declared.add(tables.declared)
        # While the definition is unchanged, columns that are unknown now keep their stored lineage,
        # and it stays complete.
        definition, kind = repr(reads.uncertainty), LineageEdgeKind.FEEDS
        for table in sorted(reads.columns):
            confidence = Confidence.DECLARED if table in declared else Confidence.PARSED
            columns = reads.lineage(table)
            yield EdgeRecord(table, target.name, kind, confidence, columns, definition, target.part)
        if reads.uncertainty:
            yield _warning(target, f"It may read more than is known, since {reads.uncertainty}.")

    def _tables_of(self, dataset: Dataset) -> Tables:
        if dataset not in self._tables:
            database, warning = locate(dataset, self._settings)
            self.connection_warnings.update(filter(None, [warning]))
            self._tables[dataset] = Tables(dataset, database, self._context)
        return self._tables[dataset]


def _warning(asset: AssetRecord, cause: str, *, keeps_edges: bool = False) -> Problem:
    place, part = f'{asset.name.kind.name.lower()} "{asset.title}"', asset.part
    return Problem(place, cause, part if keeps_edges else None, is_minor=True, about=[asset.name])


SUPERSET = SourceKind(
    kind="superset",
    settings=SupersetSettings,
    read=read,
    reads_only_files=lambda settings: settings.path is not None,
)
