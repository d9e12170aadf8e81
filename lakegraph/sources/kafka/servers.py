"""The settings of the `kafka` source, and its clients for Schema Registry and Kafka Connect."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from lakegraph.model.limits import Limits
from lakegraph.model.settings import LocalPath, WebAddress
from lakegraph.runtime.http import HttpError, WebApi, WebSettings, segment
from lakegraph.sources.coerce import flattened, mapping, text
from lakegraph.sources.databases import ConnectionOverride
from lakegraph.sources.file_settings import FileSettings
from lakegraph.sources.kafka.connectors.config import Connector
from lakegraph.sources.kafka.schemas.documents import SchemaDocument, Version
from lakegraph.sources.problems import suppress_status
from lakegraph.sources.table_names import Namespace

_TOOLS = {"registry": "Schema Registry", "connect": "Kafka Connect"}

PAGE_SIZE = 1_000
# The statuses from a server that lacks an endpoint, or keeps it from this account.
NOT_OFFERED = (400, 403, 404, 405, 501)
_NO_SUBJECT_OR_VERSION = (b"40401", b"40402")


class KafkaSettings(FileSettings, WebSettings):
    namespace: Namespace = "kafka"
    path: LocalPath | None = None
    registry_url: WebAddress | None = None
    registry_user: str | None = None
    registry_password: SecretStr | None = None
    registry_token: SecretStr | None = None
    connect_url: WebAddress | None = None
    connect_user: str | None = None
    connect_password: SecretStr | None = None
    connect_token: SecretStr | None = None
    connections: dict[str, ConnectionOverride] = Field(default_factory=dict)
    non_routing_transforms: tuple[str, ...] = ()

    @field_validator("namespace")
    @classmethod
    def _names_one_broker(cls, text: str) -> str:
        if not re.fullmatch(r"kafka(://[^,/]+)?", text):
            raise ValueError("must look like kafka://broker:9092, with one broker")
        return text

    @model_validator(mode="after")
    def _has_something_to_read(self) -> Self:
        if not (self.path or self.registry_url or self.connect_url):
            raise ValueError("set path, registry_url or connect_url")
        for server in _TOOLS:
            url, user, password, token = self._login(server)
            if (user or password or token) and not url:
                raise ValueError(f"{server}_url is missing")
            if bool(user) != bool(password) or (user and token):
                raise ValueError(f"set {server}_user with {server}_password, or {server}_token")
        return self

    def api(self, server: str, limits: Limits) -> WebApi:
        """Return a client for the server `registry` or `connect`."""
        url, user, password, token = self._login(server)
        headers = {"Authorization": f"Bearer {token.get_secret_value()}"} if token else None
        auth = (user, password.get_secret_value()) if user and password else None
        return WebApi(_TOOLS[server], url, self, limits, headers=headers, auth=auth)

    def _login(self, server: str) -> tuple[str, str | None, SecretStr | None, SecretStr | None]:
        keys = ("url", "user", "password", "token")
        url, user, password, token = (getattr(self, f"{server}_{key}") for key in keys)
        return url or "", user, password, token


@dataclass
class SchemaRegistry:
    api: WebApi
    limits: Limits

    def latest(self) -> list[SchemaDocument]:
        """Fetch the latest schemas of the default context. Others tend to be other clusters'."""
        subjects = self._subjects()
        in_bulk = self._in_bulk()
        found = (in_bulk.get(each) or self.version(Version(each, -1)) for each in subjects)
        return list(filter(None, found))

    def version(self, version: Version) -> SchemaDocument | None:
        """Fetch one version of a subject. Returns None if it has been deleted."""
        is_latest = version.number < 1
        number = "latest" if is_latest else version.number
        path = f"/subjects/{segment(version.subject)}/versions/{number}"
        try:
            reply = self.api.get(path) if is_latest else self.api.get(path, deleted="true")
        except HttpError as error:
            if error.status == 404 and any(c in error.reply.body for c in _NO_SUBJECT_OR_VERSION):
                return None
            raise
        if not (document := SchemaDocument.of_reply(reply)):
            raise self.api.failure("answered with something that is no schema", path)
        return document

    def _subjects(self) -> list[str]:
        subjects, has_ended = self._pages("/subjects", str)
        if not all(isinstance(each, str) for each in subjects):
            raise self.api.failure("answered with something that is no list of subjects")
        # A server that knows no paging gives everything, whatever it is asked.
        if not has_ended and len(self._list("/subjects", limit=1)) != len(subjects):
            raise self.api.failure("repeats a page of its subjects")
        return [each for each in subjects if not each.startswith(":.")]

    def _in_bulk(self) -> dict[str, SchemaDocument]:
        """Fetch many schemas at once, to save requests. Any that it lacks are fetched singly."""

        def key(reply: object) -> str:
            return str([mapping(reply).get(each) for each in ("subject", "version")])

        replies: list[object] = []
        with suppress_status(*NOT_OFFERED):
            replies, _ = self._pages("/schemas", key, latestOnly="true")
        documents = sorted(
            filter(None, map(SchemaDocument.of_reply, replies)), key=lambda d: d.version
        )
        return {each.subject: each for each in documents}

    def _pages(self, path: str, key: Callable[[Any], str], **params: str) -> tuple[list[Any], bool]:
        """Return a list's items, and whether an empty page ended it, and not a repeated one."""
        found: dict[str, Any] = {}
        offset = 0
        while page := self._list(path, offset=offset, limit=PAGE_SIZE, **params):
            known, offset = len(found), offset + len(page)
            found |= {key(each): each for each in page}
            self.limits.check("objects", offset, "The number of subjects")
            if len(found) == known:
                break
        return list(found.values()), not page

    def _list(self, path: str, **params: object) -> list[Any]:
        if not isinstance(reply := self.api.get(path, **params), list):
            raise self.api.failure("answered with something that is no list", path)
        return reply


def read_connectors(api: WebApi) -> Iterator[Connector]:
    for name, info in _list_connectors(api):
        if not (connector := Connector.of(info, name)):
            raise api.failure("answered with something that is no connector")
        with suppress_status(*NOT_OFFERED):
            reply = mapping(api.get(f"/connectors/{segment(name)}/topics"))
            topics = map(text, flattened([mapping(reply.get(name)).get("topics")]))
            connector = replace(connector, active_topics=frozenset(filter(None, topics)))
        yield connector


def _list_connectors(api: WebApi) -> Iterator[tuple[str, object]]:
    reply = api.get("/connectors", expand="info")
    if isinstance(reply, dict):
        yield from reply.items()
    elif isinstance(reply, list) and all(map(text, reply)):
        # Before Kafka 2.3 there are only names, and a connector may go while they are read.
        for name in reply:
            with suppress_status(404):
                yield name, api.get(f"/connectors/{segment(name)}")
    else:
        raise api.failure("answered with something that is no list of connectors")
