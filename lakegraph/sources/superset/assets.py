"""Builds records for charts and dashboards, and for the edges that feed them."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.sources import loose
from lakegraph.sources.contract import Problem, ReadContext
from lakegraph.sources.records import AssetRecord, EdgeRecord, Record
from lakegraph.sources.superset.charts import charts_drawn_in, usage_of
from lakegraph.sources.superset.connections import locate
from lakegraph.sources.superset.content import Asset, Chart, Content, Dashboard, Dataset, part
from lakegraph.sources.superset.native_filters import datasets_targeted, filter_usages
from lakegraph.sources.superset.settings import SupersetSettings
from lakegraph.sources.superset.tables import Reads, Tables
from lakegraph.sources.superset.usage import Usage

_PAGES = {
    EntityKind.CHART: "/explore/?slice_id={}",
    EntityKind.DASHBOARD: "/superset/dashboard/{}/",
}


class Assets:
    def __init__(
        self, content: Content, settings: SupersetSettings, context: ReadContext, file: str | None
    ) -> None:
        """For an export, `file` is every record's part. On a server, each asset is its own part."""
        self._content = content
        self._settings = settings
        self._context = context
        self._file = file
        self._at = datetime.now(UTC)
        self._tables: dict[Dataset, Tables] = {}
        self._usages: dict[str, Usage] = {}
        # The distinct warnings about connections.
        self.complaints: set[str] = set()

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
            yield _problem_keeping_edges(record, "Its dataset could not be read.")
        else:
            yield _note(record, "It has no dataset, or one that was not found.")
        drawn = {None if n is None else content.chart_keys.get(n) for n in charts_drawn_in(chart)}
        yield from self._chart_edges(record, drawn - {chart.key})

    def _dashboard(self, dashboard: Dashboard) -> Iterator[Record | Problem]:
        content = self._content
        yield (record := self._record(EntityKind.DASHBOARD, dashboard, "dashboard_title"))
        yield from self._chart_edges(record, dashboard.charts)
        targeted = datasets_targeted(dashboard)
        shown = {content.charts[key].dataset for key in dashboard.charts if key in content.charts}
        if not content.unread.isdisjoint({*targeted, *shown}):
            yield _problem_keeping_edges(record, "One of its datasets could not be read.")
        if not content.unread.isdisjoint({*targeted, *shown, *dashboard.charts}):
            # Edges built from the rest would replace complete column mappings with partial ones.
            return
        if targeted - content.datasets.keys():
            yield _note(record, "The dataset of one of its filters was not found.")
        usages = filter_usages(dashboard, content.datasets, self._usages)
        yield from self._table_edges(record, usages)

    def _record(self, kind: EntityKind, asset: Asset, title_key: str) -> AssetRecord:
        page = _PAGES[kind].format(asset.number)
        return AssetRecord(
            self._settings.asset(kind, asset.key),
            self._at,
            title=loose.title(asset.entry.get(title_key)) or asset.key,
            subtype=loose.first_label(asset.entry.get("viz_type")),
            url=None if asset.number is None else self._settings.link(page),
            description=loose.text(asset.entry.get("description")),
            tags=asset.tags,
            owners=asset.owners,
            part=part(kind, asset.key) if self._file is None else self._file,
        )

    def _chart_edges(
        self, target: AssetRecord, keys: Iterable[str | None]
    ) -> Iterator[EdgeRecord | Problem]:
        content, wanted = self._content, set(keys)
        found = {key for key in wanted if key and key in content.charts}
        for key in sorted(found):
            origin = self._settings.asset(EntityKind.CHART, key)
            yield EdgeRecord(
                origin, target.name, LineageEdgeKind.FEEDS, Confidence.DECLARED, part=target.part
            )
        if wanted & content.unread:
            yield _problem_keeping_edges(target, "One of its charts could not be read.")
        elif wanted - found:
            yield _note(target, "It shows a chart that was not found.")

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
        definition = repr(reads.doubt)
        for table in sorted(reads.columns):
            yield EdgeRecord(
                table,
                target.name,
                LineageEdgeKind.FEEDS,
                Confidence.DECLARED if table in declared else Confidence.PARSED,
                reads.lineage(table),
                definition,
                target.part,
            )
        if reads.doubt:
            yield _note(target, f"It may read more than is known, since {reads.doubt}.")

    def _tables_of(self, dataset: Dataset) -> Tables:
        if dataset not in self._tables:
            database, complaint = locate(dataset, self._settings)
            self.complaints.update(filter(None, [complaint]))
            self._tables[dataset] = Tables(dataset, database, self._context)
        return self._tables[dataset]


def _note(asset: AssetRecord, cause: str) -> Problem:
    return _problem_keeping_edges(asset, cause)._replace(part=None)


def _problem_keeping_edges(asset: AssetRecord, cause: str) -> Problem:
    """Build a warning that also keeps the asset's earlier edges from being retired."""
    place = f'{asset.name.kind.name.lower()} "{asset.title}"'
    return Problem(place, cause, asset.part, is_minor=True, about=[asset.name])
