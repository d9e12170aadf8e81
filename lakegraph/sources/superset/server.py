"""Reads the content of a running Superset."""

from collections import defaultdict
from collections.abc import Iterator

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.entities import EntityKind
from lakegraph.runtime.http import HttpError
from lakegraph.sources import loose
from lakegraph.sources.contract import Problem
from lakegraph.sources.superset.content import (
    Chart,
    Connection,
    Content,
    Dashboard,
    Dataset,
    Json,
    dataset_key,
    embedded,
    number,
    part,
    placed_charts,
    uuid,
)
from lakegraph.sources.superset.native_filters import datasets_targeted
from lakegraph.sources.superset.session import Session

PLACE = "Superset"
# The account lacks the right, or the server is set up without that API.
_WITHHELD = (403, 404)
# Superset adds tags of other types itself, such as `owner:1`.
_CUSTOM_TAG = (1, "custom", "TagType.custom")
# Asked for all of a dataset, Superset loads its database's driver, and fails if that does.
_OF_A_DATASET = (
    *("table_name", "catalog", "schema", "sql"),
    *("main_dttm_col", "always_filter_main_dttm", "currency_code_column"),
    *("columns.column_name", "columns.expression", "columns.is_dttm"),
    *("metrics.metric_name", "metrics.expression"),
    *("database.id", "database.database_name", "database.backend"),
)
# So many faults in a row are the server's, and not those of single charts.
MOST_FAULTS_IN_A_ROW = 10


class Server:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._content = Content()
        self._user_names: dict[int | None, str | None] = {}
        self._row_filters: dict[int | None, list[object]] = defaultdict(list)
        self._connections: dict[int | None, Connection] = {}
        self._faults_in_a_row = 0

    def content(self) -> Content:
        content = self._content
        charts = self._session.listing("/chart/", "uuid", "dashboards.id")
        dashboards = self._session.listing("/dashboard/", "uuid")
        if not charts and not dashboards:
            cause = "It shows this account no chart and no dashboard. Check the account's roles."
            return Content(problems=[Problem(PLACE, cause)])
        self._read_what_admins_see()
        content.chart_keys = {id_: _key(id_, row) for id_, row in charts.items()}
        members = defaultdict(list)
        for id_, row in charts.items():
            self._read_chart(id_)
            for dashboard in _ids(row.get("dashboards")):
                members[dashboard].append(id_)
        for id_, row in dashboards.items():
            self._read_dashboard(id_, _key(id_, row), members[id_])
        used = {chart.dataset for chart in content.charts.values()}.union(
            *map(datasets_targeted, content.dashboards.values())
        )
        for key in sorted(filter(None, used)):
            self._read_dataset(key)
        return content

    def _read_what_admins_see(self) -> None:
        lost = "No chart or dashboard has owners, since the account may not list users."
        for id_, user in self._listing_if_allowed("/security/users/", lost, "username").items():
            self._user_names[id_] = loose.first_label(user.get("username"))
        lost = "Columns that row-level security reads are left out: the account may not list it."
        rules = self._listing_if_allowed("/rowlevelsecurity/", lost, "clause", "tables.id")
        for rule in rules.values():
            for dataset in _ids(rule.get("tables")):
                self._row_filters[dataset].append(rule.get("clause"))

    def _listing_if_allowed(self, path: str, lost: str, *columns: str) -> dict[int, Json]:
        try:
            return self._session.listing(path, *columns)
        except HttpError as refusal:
            if refusal.status not in _WITHHELD:
                raise
        self._content.problems.append(Problem(PLACE, lost, is_minor=True))
        return {}

    def _read_chart(self, id_: int) -> None:
        key = self._content.chart_keys[id_]
        if entry := self._asset_entry(EntityKind.CHART, id_, key):
            # The others are queries of SQL Lab that were never saved as a dataset.
            has_dataset = entry.get("datasource_type") == "table"
            self._content.charts[key] = Chart(
                key,
                id_,
                entry,
                _tags(entry),
                self._owners(entry),
                dataset=dataset_key(entry.get("datasource_id")) if has_dataset else None,
            )
        else:
            self._content.unread.add(key)

    def _read_dashboard(self, id_: int, key: str, charts: list[int]) -> None:
        if entry := self._asset_entry(EntityKind.DASHBOARD, id_, key):
            places = {
                number(loose.mapping(place.get("meta")).get("chartId")): place
                for place in placed_charts(entry.get("position_json"))
            }
            self._content.dashboards[key] = Dashboard(
                key,
                id_,
                entry,
                _tags(entry),
                self._owners(entry),
                charts={self._content.chart_keys[each]: places.get(each, {}) for each in charts},
                metadata=embedded(entry.get("json_metadata")),
            )

    def _asset_entry(self, kind: EntityKind, id_: int, key: str) -> Json | None:
        found = self._item(f"/{kind.name.lower()}/{id_}")
        if not isinstance(found, HttpError):
            return found
        # Not found: it was deleted since it was listed, and the next reading will tell.
        is_minor, place = found.status == 404, f"{kind.name.lower()} {id_}"
        self._content.problems.append(Problem(place, found.message, part(kind, key), is_minor))
        return None

    def _read_dataset(self, key: str) -> None:
        id_ = number(key.rpartition("/")[2])
        found = self._item(f"/dataset/{id_}", *_OF_A_DATASET) if id_ is not None else None
        if isinstance(found, dict):
            connection = self._connection(loose.mapping(found.get("database")))
            self._content.datasets[key] = Dataset(found, connection, self._row_filters[id_])
        elif found and found.status != 404:
            self._content.unread.add(key)
            self._content.problems.append(Problem(f"dataset {id_}", found.message, key))

    def _item(self, path: str, *columns: str) -> Json | HttpError:
        try:
            item = self._session.item(path, *columns)
        except HttpError as refusal:
            self._faults_in_a_row += refusal.status != 404
            if refusal.status == 401 or self._faults_in_a_row >= MOST_FAULTS_IN_A_ROW:
                raise
            return refusal
        self._faults_in_a_row = 0
        return item

    def _connection(self, database: Json) -> Connection:
        id_ = number(database.get("id"))
        if id_ not in self._connections:
            uri = None
            try:
                uri = self._session.item(f"/database/{id_}/connection").get("sqlalchemy_uri")
            except HttpError as refusal:
                if refusal.status not in _WITHHELD:
                    raise
            name = loose.title(database.get("database_name")) or str(id_)
            backend = loose.text(database.get("backend"))
            self._connections[id_] = Connection(name, loose.text(uri), backend)
        return self._connections[id_]

    def _owners(self, entry: Json) -> list[Owner]:
        names = filter(None, map(self._user_names.get, _ids(entry.get("owners"))))
        return [Owner(OwnerKind.USER, name) for name in sorted(names)]


def _key(id_: int, row: Json) -> str:
    return uuid(row.get("uuid")) or str(id_)


def _ids(rows: object) -> Iterator[int | None]:
    return (number(row.get("id")) for row in loose.mappings(rows))


def _tags(entry: Json) -> list[str]:
    tags = loose.mappings(entry.get("tags"))
    return loose.labels([tag.get("name") for tag in tags if tag.get("type") in _CUSTOM_TAG])
