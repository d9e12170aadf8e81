"""Reads the content of a running Superset, through its API."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_fixed

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.entities import EntityKind
from lakegraph.runtime.http import HttpError, WebApi
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.contract import Problem
from lakegraph.sources.problems import suppress_status
from lakegraph.sources.superset.content import (
    Chart,
    Connection,
    Content,
    Dashboard,
    Dataset,
    dataset_key,
    embedded,
    number,
    part,
    placed_charts,
    uuid,
)
from lakegraph.sources.superset.settings import SupersetSettings
from lakegraph.sources.superset.usage import datasets_used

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

PAGE_SIZE = 100
LISTING_ATTEMPTS = 3
# In production Superset allows so many requests a second, and its 429 has no Retry-After.
RATE_WINDOW_SECONDS = 1.0
RATE_WAITS = 3
# The statuses for a token that has expired, or was signed with an earlier secret key.
_BAD_TOKEN = (401, 422)


class ApiSession:
    """Superset's API as one signed-in account: its tokens, and its paged lists."""

    def __init__(self, web: WebApi, settings: SupersetSettings) -> None:
        self._web = web
        self._settings = settings
        self._sign_in()

    def item(self, path: str, *columns: str) -> Json:
        params = {"q": f"(columns:!({','.join(columns)}))"} if columns else {}
        result = self._get(path, **params).get("result")
        if not isinstance(result, dict) or not result:
            raise self._web.failure("answered with no result", path)
        return result

    def listing(self, path: str, *columns: str) -> dict[int, Json]:
        """Return every row by id. Lists have no stable order, so an edit can force a new try."""
        for _ in range(LISTING_ATTEMPTS):
            if (rows := self._whole_listing(path, ",".join(("id", *columns)))) is not None:
                return rows
        raise self._web.failure("gave pages that do not add up to its count", path)

    def _whole_listing(self, path: str, columns: str) -> dict[int, Json] | None:
        rows: dict[int, Json] = {}
        totals = set()
        for page in count():
            reply = self._get(path, q=f"(columns:!({columns}),page:{page},page_size:{PAGE_SIZE})")
            total, before = number(reply.get("count")), len(rows)
            if total is None or not isinstance(reply.get("result"), list):
                raise self._web.failure("answered with something that is not a list", path)
            for row in coerce.mappings(reply["result"]):
                if (id_ := number(row.get("id"))) is not None:
                    rows[id_] = row
            totals.add(total)
            if len(totals) > 1 or len(rows) == before or len(rows) >= total:
                break
        return rows if totals == {len(rows)} else None

    def _get(self, path: str, **params: Any) -> Json:
        return coerce.mapping(
            self._with_rate_limit(partial(self._signed_get, f"/api/v1{path}", params))
        )

    def _with_rate_limit(self, call: Callable[[], object]) -> object:
        return Retrying(
            retry=retry_if_exception(lambda e: isinstance(e, HttpError) and e.status == 429),
            wait=wait_fixed(RATE_WINDOW_SECONDS),
            stop=stop_after_attempt(RATE_WAITS + 1),
            reraise=True,
        )(call)

    def _signed_get(self, path: str, params: Json) -> object:
        with suppress_status(*_BAD_TOKEN):
            return self._web.get(path, **params)
        self._renew()
        return self._web.get(path, **params)

    def _sign_in(self) -> None:
        settings = self._settings
        login = {
            "username": settings.user,
            "password": settings.password and settings.password.get_secret_value(),
            "provider": settings.provider,
            "refresh": True,
        }
        self._web.headers.pop("Authorization", None)
        reply = self._take_token("/api/v1/security/login", login)
        self._refresh_token = coerce.text(reply.get("refresh_token"))

    def _renew(self) -> None:
        if self._refresh_token:
            self._web.headers["Authorization"] = f"Bearer {self._refresh_token}"
            with suppress(HttpError):
                self._take_token("/api/v1/security/refresh", None)
                return
        self._sign_in()

    def _take_token(self, path: str, body: object) -> Json:
        reply = coerce.mapping(
            self._with_rate_limit(partial(self._web.json, "POST", path, body=body))
        )
        if not (token := coerce.text(reply.get("access_token"))):
            raise self._web.failure("answered with no token", path)
        self._web.headers["Authorization"] = f"Bearer {token}"
        return reply


class SupersetServer:
    def __init__(self, session: ApiSession) -> None:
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
        self._read_users_and_row_filters()
        content.chart_keys = {id_: _key(id_, row) for id_, row in charts.items()}
        members = defaultdict(list)
        for id_, row in charts.items():
            self._read_chart(id_)
            for dashboard in _ids(row.get("dashboards")):
                members[dashboard].append(id_)
        for id_, row in dashboards.items():
            self._read_dashboard(id_, _key(id_, row), members[id_])
        for key in sorted(datasets_used(content)):
            self._read_dataset(key)
        return content

    def _read_users_and_row_filters(self) -> None:
        lost = "No chart or dashboard has owners, since the account may not list users."
        for id_, user in self._listing_if_allowed("/security/users/", lost, "username").items():
            self._user_names[id_] = coerce.first_label(user.get("username"))
        lost = "Columns that row-level security reads are left out: the account may not list it."
        rules = self._listing_if_allowed("/rowlevelsecurity/", lost, "clause", "tables.id")
        for rule in rules.values():
            for dataset in _ids(rule.get("tables")):
                self._row_filters[dataset].append(rule.get("clause"))

    def _listing_if_allowed(self, path: str, lost: str, *columns: str) -> dict[int, Json]:
        with suppress_status(*_WITHHELD):
            return self._session.listing(path, *columns)
        self._content.problems.append(Problem(PLACE, lost, is_minor=True))
        return {}

    def _read_chart(self, id_: int) -> None:
        key = self._content.chart_keys[id_]
        if not (entry := self._asset_entry(EntityKind.CHART, id_, key)):
            self._content.unread.add(key)
            return
        # The others are queries of SQL Lab that were never saved as a dataset.
        has_dataset = entry.get("datasource_type") == "table"
        dataset = dataset_key(entry.get("datasource_id")) if has_dataset else None
        tags, owners = _tags(entry), self._owners(entry)
        self._content.charts[key] = Chart(key, id_, entry, tags, owners, dataset=dataset)

    def _read_dashboard(self, id_: int, key: str, chart_ids: list[int]) -> None:
        if not (entry := self._asset_entry(EntityKind.DASHBOARD, id_, key)):
            return
        places = {
            number(coerce.mapping(place.get("meta")).get("chartId")): place
            for place in placed_charts(entry.get("position_json"))
        }
        charts = {self._content.chart_keys[each]: places.get(each, {}) for each in chart_ids}
        metadata = embedded(entry.get("json_metadata"))
        self._content.dashboards[key] = Dashboard(
            key, id_, entry, _tags(entry), self._owners(entry), charts=charts, metadata=metadata
        )

    def _asset_entry(self, kind: EntityKind, id_: int, key: str) -> Json | None:
        found = self._item(f"/{kind.name.lower()}/{id_}")
        if not isinstance(found, HttpError):
            return found
        # A 404 means that it was deleted since it was listed, which the next sync will show.
        is_minor, place = found.status == 404, f"{kind.name.lower()} {id_}"
        self._content.problems.append(Problem(place, found.message, part(kind, key), is_minor))
        return None

    def _read_dataset(self, key: str) -> None:
        id_ = number(key.rpartition("/")[2])
        found = self._item(f"/dataset/{id_}", *_OF_A_DATASET) if id_ is not None else None
        if isinstance(found, dict):
            connection = self._connection(coerce.mapping(found.get("database")))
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
            with suppress_status(*_WITHHELD):
                uri = self._session.item(f"/database/{id_}/connection").get("sqlalchemy_uri")
            name = coerce.title(database.get("database_name")) or str(id_)
            backend = coerce.text(database.get("backend"))
            self._connections[id_] = Connection(name, coerce.text(uri), backend)
        return self._connections[id_]

    def _owners(self, entry: Json) -> list[Owner]:
        names = filter(None, map(self._user_names.get, _ids(entry.get("owners"))))
        return [Owner(OwnerKind.USER, name) for name in sorted(names)]


def _key(id_: int, row: Json) -> str:
    return uuid(row.get("uuid")) or str(id_)


def _ids(rows: object) -> Iterator[int | None]:
    return (number(row.get("id")) for row in coerce.mappings(rows))


def _tags(entry: Json) -> list[str]:
    tags = coerce.mappings(entry.get("tags"))
    return coerce.labels([tag.get("name") for tag in tags if tag.get("type") in _CUSTOM_TAG])
