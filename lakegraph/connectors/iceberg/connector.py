"""The connector for catalogs that speak Iceberg's REST protocol. It never opens a table's files."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import TypeAlias, TypeVar

from lakegraph.connectors.contract import Connector, ConnectorContext, TestedAgainst
from lakegraph.connectors.engine import TableInfo
from lakegraph.connectors.hosting import CatalogProperties, TrinoCatalog
from lakegraph.connectors.iceberg.api import RestApi
from lakegraph.connectors.iceberg.metadata import table_info, view_info
from lakegraph.connectors.iceberg.settings import (
    USUAL_SCOPE,
    IcebergSettings,
    LakekeeperSettings,
    NessieSettings,
    PolarisSettings,
    UnitySettings,
)
from lakegraph.connectors.metastores import MALFORMED, add_storage
from lakegraph.model.batches import grouped
from lakegraph.model.connections import ProviderRole
from lakegraph.model.entities import Readability, RelationType, TableFormat
from lakegraph.model.errors import BadInput, LimitExceeded, Unsupported
from lakegraph.runtime.deadline import Call, ends_by_deadline
from lakegraph.runtime.http import HttpError, segment

K = TypeVar("K")
T = TypeVar("T")
Namespace: TypeAlias = tuple[str, ...]

REQUESTS_AT_ONCE = 8
SEPARATOR = "\x1f"
LIST_VIEWS = "GET /v1/{prefix}/namespaces/{namespace}/views"
# How servers say that they have no nesting, or no views, or none for this login.
_NOT_OFFERED = (400, 403, 404, 405, 406, 501)
# These are about the server, and not about the table that was asked for.
_OUTAGES = (408, 429, 502, 503, 504)


class IcebergClient:
    def __init__(self, settings: IcebergSettings, context: ConnectorContext) -> None:
        self._api = RestApi(settings, context)
        self._limits = context.limits
        # A dot in a schema's name can join two levels, or be part of one. Only a listing tells.
        self._known: dict[str, list[Namespace]] = {}

    @ends_by_deadline
    def test(self, call: Call) -> str:
        self._api.routes(call, refresh=True)
        next(self._api.list_all(call, "/namespaces", "namespaces"), None)
        return "An Iceberg REST catalog"

    @ends_by_deadline
    def schemas(self, call: Call) -> Sequence[str]:
        self._api.routes(call, refresh=True)
        self._known = known = self._walk(call, toward=None)
        return sorted(known)

    @ends_by_deadline
    def tables(self, call: Call, schema: str) -> Sequence[str]:
        return sorted(self._relations(call, schema)[1])

    @ends_by_deadline
    def describe(self, call: Call, schema: str, names: Collection[str] | None) -> list[TableInfo]:
        found = self._describe(call, schema, names, {})
        return [each for each in found if isinstance(each, TableInfo)]

    @ends_by_deadline
    def describe_changed(
        self, call: Call, schema: str, versions: Mapping[str, str]
    ) -> list[TableInfo | str]:
        return self._describe(call, schema, None, versions)

    def close(self) -> None:
        self._api.close()

    def _describe(
        self, call: Call, schema: str, names: Collection[str] | None, etags: Mapping[str, str]
    ) -> list[TableInfo | str]:
        namespace, kinds = self._relations(call, schema)

        def load(name: str) -> TableInfo | str | None:
            return self._load(call, namespace, name, kinds[name], etags.get(name))

        wanted = sorted(kinds if names is None else kinds.keys() & names)
        return list(filter(None, _map_in_parallel(load, wanted)))

    def _walk(self, call: Call, toward: str | None) -> dict[str, list[Namespace]]:
        """Find the namespaces by schema name: all of them, or those on the way to `toward`.

        Some servers list a parent among its children, or every level at once.
        """
        found: set[Namespace] = set()
        parents: list[Namespace] = [()]
        while parents:
            children = _map_in_parallel(partial(self._children, call), parents)
            level = set[Namespace]().union(*children) - found
            found |= level
            self._limits.check("objects", len(found), "The number of namespaces")
            parents = [n for n in level if toward is None or toward.startswith(f"{'.'.join(n)}.")]
        return grouped(found, ".".join)

    def _children(self, call: Call, parent: Namespace) -> set[Namespace]:
        params = {"parent": SEPARATOR.join(parent)} if parent else {}
        try:
            listed = self._api.list_all(call, "/namespaces", "namespaces", **params)
            return {tuple(levels) for levels in listed if levels}
        except HttpError as refusal:
            if parent and refusal.status in _NOT_OFFERED:
                return set()
            raise

    def _relations(self, call: Call, schema: str) -> tuple[Namespace, dict[str, RelationType]]:
        if len(known := self._known.get(schema, [])) == 1:
            try:
                return known[0], self._relations_in(call, known[0])
            except HttpError as refusal:
                # A proxy can say this too, so only a listing proves that the namespace is gone.
                if refusal.status != 404:
                    raise
        match self._walk(call, toward=schema).get(schema, []):
            case []:
                return (), {}
            case [namespace]:
                return namespace, self._relations_in(call, namespace)
        raise Unsupported(f"Several namespaces are spelt {schema}, since one has a dot in it.")

    def _relations_in(self, call: Call, namespace: Namespace) -> dict[str, RelationType]:
        def named(kind: RelationType) -> dict[str, RelationType]:
            listed = self._api.list_all(call, _path(namespace, kind), "identifiers")
            return {identifier["name"]: kind for identifier in listed}

        relations, offered = named(RelationType.TABLE), self._api.routes(call).offered
        if not offered or LIST_VIEWS in offered:
            try:
                relations |= named(RelationType.VIEW)
            except HttpError as refusal:
                if refusal.status not in ((403,) if offered else _NOT_OFFERED):
                    raise
        return relations

    def _load(
        self, call: Call, namespace: Namespace, name: str, kind: RelationType, etag: str | None
    ) -> TableInfo | str | None:
        """Describe a table or view. Returns its name if it is unchanged, and None if it is gone."""
        path, is_view = f"{_path(namespace, kind)}/{segment(name)}", kind is RelationType.VIEW
        try:
            if is_view:
                return view_info(name, self._api.get(call, path)["metadata"])
            # All of a table's snapshots can be many megabytes.
            loaded, version = self._api.get_tagged(call, path, etag, snapshots="refs")
            return replace(table_info(name, loaded["metadata"]), version=version)
        except HttpError as refusal:
            if refusal.status == 304 and etag and not is_view:
                return name
            if refusal.status in _OUTAGES:
                raise
            # A metadata file that is missing is a 404 too, of another type.
            gone = (b"NoSuchTable", b"NoSuchView", b"NoSuchNamespace")
            if refusal.status == 404 and any(word in refusal.reply.body for word in gone):
                return None
        except (LimitExceeded, *MALFORMED):
            pass
        table_format = None if is_view else TableFormat.ICEBERG
        return TableInfo(name, Readability.BROKEN, None, kind, table_format)


def _path(namespace: Namespace, kind: RelationType) -> str:
    route = "views" if kind is RelationType.VIEW else "tables"
    return f"/namespaces/{segment(SEPARATOR.join(namespace))}/{route}"


def _map_in_parallel(fetch: Callable[[K], T], keys: Iterable[K]) -> list[T]:
    """Fetch each key on a pool. The first failure cancels the requests that have not begun."""
    with ThreadPoolExecutor(REQUESTS_AT_ONCE, "iceberg") as pool:
        return list(pool.map(fetch, keys))


def _add_trino_properties(settings: IcebergSettings, properties: CatalogProperties) -> None:
    # Trino's defaults are left out, since older versions lack some of these properties.
    logs_in = settings.token or settings.client_id
    properties.add(
        {
            "iceberg.catalog.type": "rest",
            "iceberg.rest-catalog.uri": settings.rest_url,
            "iceberg.rest-catalog.warehouse": settings.warehouse,
            "iceberg.rest-catalog.prefix": settings.prefix,
            "iceberg.rest-catalog.security": "OAUTH2" if logs_in else None,
            "iceberg.rest-catalog.oauth2.token": properties.secret("token"),
            "iceberg.security": "READ_ONLY" if isinstance(settings, UnitySettings) else None,
        }
    )
    if settings.client_id:
        _add_oauth_client(settings, properties, settings.client_id)
    add_storage(settings, properties)


def _add_oauth_client(
    settings: IcebergSettings, properties: CatalogProperties, client_id: str
) -> None:
    if ":" in client_id:
        raise BadInput("client_id: Trino would take what follows : for the secret.", ["client_id"])
    is_usual = settings.login_url == f"{settings.rest_url}/v1/oauth/tokens"
    client = {
        "credential": f"{client_id}:{properties.secret('client_secret')}",
        "server-uri": None if is_usual else settings.login_url,
        "scope": None if settings.scope == USUAL_SCOPE else settings.scope,
        # Trino renews a token by exchanging it, which a catalog's own endpoint takes and issuers
        # such as Keycloak refuse. Without the exchange it logs in again.
        "token-exchange-enabled": "false" if properties.is_at_least(479) and not is_usual else None,
    }
    properties.add({f"iceberg.rest-catalog.oauth2.{key}": value for key, value in client.items()})


ICEBERG = Connector(
    kind="iceberg",
    title="Iceberg REST catalog",
    platform="iceberg",
    settings=IcebergSettings,
    role=ProviderRole.METADATA,
    connect=IcebergClient,
    dialect="trino",
    trino=TrinoCatalog(
        dict.fromkeys([None, TableFormat.ICEBERG], "iceberg"), _add_trino_properties
    ),
    tested_against=TestedAgainst.REAL,
)
_FLAVOUR = replace(ICEBERG, tested_against=TestedAgainst.DOUBLE)
POLARIS = replace(_FLAVOUR, kind="polaris", title="Apache Polaris", settings=PolarisSettings)
NESSIE = replace(_FLAVOUR, kind="nessie", title="Nessie", settings=NessieSettings)
LAKEKEEPER = replace(_FLAVOUR, kind="lakekeeper", title="Lakekeeper", settings=LakekeeperSettings)
UNITY = replace(
    _FLAVOUR, kind="unity", title="Unity Catalog", settings=UnitySettings, is_read_only=True
)
