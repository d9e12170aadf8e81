"""A double of an Iceberg REST catalog. It follows the protocol's OpenAPI document."""

from urllib.parse import parse_qsl, unquote

from tests.services.double import Double

CLIENT = {"client_id": "gateway", "client_secret": "correct horse"}
ROUTES = "GET /v1/{prefix}/namespaces"
TABLES = [ROUTES, *(f"{ROUTES}/{{namespace}}/tables{rest}" for rest in ("", "/{table}"))]
VIEWS = [f"{ROUTES}/{{namespace}}/views{rest}" for rest in ("", "/{view}")]
UUID = "9c12d441-03fe-4693-9a96-a0705ddf69c1"
ID = {"id": 1, "name": "id", "type": "long", "required": True}


def _schemas(fields):
    """The current one is neither first nor last."""
    return [
        {"type": "struct", "schema-id": number, "fields": fields if number == 1 else []}
        for number in range(3)
    ]


def table(fields=(ID,), **properties):
    return {
        "format-version": 2,
        "table-uuid": UUID,
        "location": "file:///lake/table",
        "last-sequence-number": 0,
        "last-updated-ms": 1,
        "last-column-id": 100,
        "current-schema-id": 1,
        "schemas": _schemas(fields),
        "default-spec-id": 0,
        "partition-specs": [{"spec-id": 0, "fields": []}],
        "last-partition-id": 999,
        "default-sort-order-id": 0,
        "sort-orders": [{"order-id": 0, "fields": []}],
        "properties": properties,
    }


def view(**texts):
    def version(number, texts):
        return {
            "version-id": number,
            "schema-id": 1,
            "timestamp-ms": 1,
            "summary": {},
            "default-namespace": ["shop"],
            "representations": [{"type": "sql", "dialect": d, "sql": s} for d, s in texts.items()],
        }

    return {
        "format-version": 1,
        "view-uuid": UUID,
        "location": "file:///lake/view",
        "current-version-id": 1,
        "versions": [version(1, texts), version(2, {"trino": "SELECT 'rolled back'"})],
        "version-log": [],
        "schemas": _schemas([ID]),
        "properties": {},
    }


def error(status, kind):
    return status, {"error": {"message": "Refused", "type": kind, "code": status}}


class RestCatalog(Double):
    """Serves `namespaces`, two entries to a page. With a `scope`, it asks for a login."""

    def __init__(self, path="", prefix="", warehouse=None, scope=None):
        self.namespaces = {
            ("shop",): {"orders": table(), "recent": view(trino="SELECT id FROM orders")}
        }
        self.path, self.prefix, self.warehouse, self.scope = path, prefix, warehouse, scope
        self.config = {
            "defaults": {},
            "overrides": {"prefix": prefix} if prefix else {},
            "endpoints": TABLES + VIEWS,
        }
        self.tokens = set()
        self.logins = 0
        self.loaded_tables = []
        self.token_seconds = 3600
        super().__init__()

    def answer(self, request):
        if request.method == "POST" and request.parts[-1] in ("tokens", "token"):
            return self._token(dict(parse_qsl(request.body.decode())))
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.scope and bearer not in self.tokens:
            return error(401, "NotAuthorizedException")
        if request.path == f"{self.path}/v1/config":
            is_known = request.query.get("warehouse") == self.warehouse
            return (200, self.config) if is_known else error(404, "NoSuchWarehouseException")
        base = f"{self.path}/v1/{self.prefix}".rstrip("/") + "/"
        match [unquote(part) for part in request.path.removeprefix(base).split("/")]:
            case ["namespaces"]:
                parent = tuple(filter(None, request.query.get("parent", "").split("\x1f")))
                children = [levels for levels in self.namespaces if levels[:-1] == parent]
                return self._page(request, "namespaces", children)
            case ["namespaces", namespace] if tuple(namespace.split("\x1f")) in self.namespaces:
                return 200, {"namespace": namespace.split("\x1f"), "properties": {}}
            case ["namespaces", namespace, "tables" | "views" as route, *name]:
                return self._relations(request, tuple(namespace.split("\x1f")), route, *name)
        return error(404, "NotFoundException")

    def _relations(self, request, namespace, route, name=None):
        if namespace not in self.namespaces:
            return error(404, "NoSuchNamespaceException")
        held = {
            each: metadata
            for each, metadata in self.namespaces[namespace].items()
            if ("view-uuid" in metadata) == (route == "views")
        }
        if name is None:
            identifiers = [{"namespace": namespace, "name": each} for each in held]
            return self._page(request, "identifiers", identifiers)
        if name not in held:
            return error(404, f"NoSuch{route[:-1].title()}Exception")
        loaded = {"metadata-location": "file:///lake/1.metadata.json", "metadata": held[name]}
        if route == "views":
            return 200, loaded
        if (etag := f'"{hash(repr(held[name]))}"') == request.headers.get("If-None-Match"):
            return 304, b""
        self.loaded_tables.append(name)
        return 200, loaded, {"ETag": etag}

    def _page(self, request, key, items):
        if "pageToken" not in request.query:
            return 200, {key: items}
        end = int(request.query["pageToken"] or 0) + 2
        token = str(end) if end < len(items) else None
        return 200, {key: items[end - 2 : end], "next-page-token": token}

    def _token(self, form):
        if not form.items() >= {"grant_type": "client_credentials", **CLIENT}.items():
            return 401, {"error": "invalid_client"}
        if form.get("scope") != self.scope:
            return 400, {"error": "invalid_scope"}
        self.logins += 1
        self.tokens.add(token := f"token-{self.logins}")
        return 200, {
            "access_token": token,
            "token_type": "bearer",
            "expires_in": self.token_seconds,
        }
