"""The client of DataHub's metadata service (GMS): its entities, and its log of changes.

Only the log tells which entities changed: `lastModified` in the search index is the time in the
entity's own tool.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import orjson

from lakegraph.model.batches import batched
from lakegraph.model.limits import Limits
from lakegraph.runtime.http import WebApi
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.datahub.entities import FIELD_ASPECTS, TYPES, without_unions
from lakegraph.sources.datahub.settings import DataHubSettings
from lakegraph.sources.datahub.urns import Urn

ENTITIES = "/openapi/v3/entity"
PAGE_SIZE = 100
# A page is empty where none of its entities has the aspects that were asked for.
MAX_EMPTY_PAGES = 1_000

POLL = "/openapi/v1/events/poll"
TOPIC = "MetadataChangeLog_Versioned_v1"
EVENTS_PER_POLL = 500
# GMS waits this long for a poll to fill.
POLL_SECONDS = 2
# Past this many events, a full read is cheaper.
MAX_EVENTS = 50_000


class Aspect(NamedTuple):
    # The value as GMS gave it, with its unions still wrapped.
    value: dict[str, Any]
    # The version for `If-Version-Match`, if it was requested.
    version: str | None


# An entity's URN, and its aspects by name.
StoredEntity: TypeAlias = tuple[str, dict[str, Aspect]]


@dataclass
class LogChanges:
    """The entities that changed in one stretch of the change log."""

    # The offset from which the next read continues.
    offset: str
    urns: set[str] = field(default_factory=set)
    # The URNs of changed `schemaField` entities.
    fields: set[str] = field(default_factory=set)
    # True if a change also affects entities other than its own.
    is_far_reaching: bool = False

    def add(self, event: Json) -> None:
        urn, aspect = Urn.parse(event.get("entityUrn")), event.get("aspectName")
        if urn is None:
            self.is_far_reaching = True
            return
        is_whole = aspect in (None, f"{urn.type}Key")
        if urn.type == "schemaField" and (is_whole or aspect in FIELD_ASPECTS):
            self.fields.add(urn.text)
        if urn.type not in TYPES or not (is_whole or aspect in TYPES[urn.type].aspects):
            return
        now, before = (_decoded(event.get(key)) for key in ("aspect", "previousAspectValue"))
        if now and now == before and event.get("changeType") != "DELETE":
            return
        if aspect == "tagProperties" and not before and now.get("name") == urn.parts[0]:
            return  # Without a definition, the tag was already shown by its id.
        self.urns.add(urn.text)
        self.is_far_reaching |= (
            urn.type in ("tag", "structuredProperty")
            or aspect == "siblings"
            or (aspect == "status" and bool(now.get("removed")) != bool(before.get("removed")))
        )


class Gms(WebApi):
    """A client for the entities and the change log of one GMS, through its OpenAPI."""

    def __init__(self, settings: DataHubSettings, limits: Limits) -> None:
        token = settings.token.get_secret_value().strip() if settings.token else ""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__("DataHub", settings.url or "", settings, limits, headers=headers)

    def scroll(self, type_: str, aspects: Sequence[str]) -> Iterator[StoredEntity]:
        """List all the entities of a type, soft-deleted or not. Aspects bypass the search index."""
        path, body = f"{ENTITIES}/scroll", {"entities": [type_], "aspects": list(aspects)}
        params = {"count": PAGE_SIZE, "query": "*", "includeSoftDelete": True, "skipCache": True}
        seen: set[str] = set()
        empty_pages = 0
        while True:
            reply = coerce.mapping(self.json("POST", path, params=params, body=body))
            page = self._entities(reply.get("entities"), path)
            urns, scroll_id = {urn for urn, _ in page}, reply.get("scrollId")
            empty_pages = 0 if page else empty_pages + 1
            if (page and urns <= seen) or empty_pages > MAX_EMPTY_PAGES:
                raise self.failure("repeats a page of its listing", path)
            seen |= urns
            yield from page
            if not scroll_id:
                return
            params["scrollId"] = scroll_id

    def batch_get(
        self, type_: str, urns: Iterable[str], aspects: Sequence[str], *, versioned: bool = False
    ) -> Iterator[StoredEntity]:
        """Fetch entities by URN. One that has none of the aspects is left out."""
        path = f"{ENTITIES}/{type_}/batchGet"
        for batch in batched(urns, PAGE_SIZE):
            body = [{"urn": urn, **{name: {} for name in aspects}} for urn in batch]
            reply = self.json("POST", path, params={"systemMetadata": versioned}, body=body)
            yield from self._entities(reply, path)

    def upsert(self, type_: str, proposals: Mapping[str, Mapping[str, Aspect]]) -> None:
        """Write aspects by URN, all or none. Each replaces only its version, or else is new."""
        path = f"{ENTITIES}/{type_}"
        body = [
            {"urn": urn, **{name: _conditional(each) for name, each in aspects.items()}}
            for urn, aspects in proposals.items()
        ]
        reply = self.json("POST", path, params={"async": False}, body=body, is_read=False)
        written = dict(self._entities(reply, path))
        # It passes over an aspect that its version does not give that type, and answers 200.
        for urn, aspects in proposals.items():
            if missing := aspects.keys() - written.get(urn, {}).keys():
                raise self.failure(f"did not keep a {type_}'s {min(missing)}", path)

    def changes_since(self, offset: str) -> LogChanges | None:
        """Read the change log from `offset` to its end, or None if there are too many events."""
        logged = LogChanges(offset)
        for _ in range(MAX_EVENTS // EVENTS_PER_POLL):
            reached, events = self.poll(EVENTS_PER_POLL, POLL_SECONDS, offsetId=logged.offset)
            if events and reached == logged.offset:
                raise self.failure("repeats a page of its change log", POLL)
            logged.offset = reached
            for event in events:
                logged.add(_decoded(event))
            if len(events) < EVENTS_PER_POLL:
                return logged
        return None

    def poll(self, limit: int, seconds: int, **start: str) -> tuple[str, list[Any]]:
        """Return the next offset and some events. With no `offsetId`, it starts at the end."""
        query = {"topic": TOPIC, "limit": limit, "pollTimeoutSeconds": seconds, **start}
        reply = coerce.mapping(self.get(POLL, **query))
        offset, events = coerce.text(reply.get("offsetId")), reply.get("events")
        if offset is None or not isinstance(events, list):
            raise self.failure("answered with something that is no list of events", POLL)
        return offset, events

    def _entities(self, items: object, path: str) -> list[StoredEntity]:
        found = [item for item in coerce.mappings(items) if isinstance(item.get("urn"), str)]
        if not isinstance(items, list) or len(found) < len(items):
            raise self.failure("answered with something that is no list of entities", path)
        return [(item["urn"], dict(_aspects(item))) for item in found]


def _conditional(aspect: Aspect) -> dict[str, Any]:
    return {"value": aspect.value, "headers": {"If-Version-Match": aspect.version or "-1"}}


def _aspects(entity: dict[str, Any]) -> Iterator[tuple[str, Aspect]]:
    for name, aspect in entity.items():
        if isinstance(value := coerce.mapping(aspect).get("value"), dict):
            version = coerce.mapping(aspect.get("systemMetadata")).get("version")
            yield name, Aspect(value, coerce.text(version))


def _decoded(holder: object) -> dict[str, Any]:
    """Decode an event, or an aspect inside one. Both arrive as JSON text."""
    with suppress(orjson.JSONDecodeError):
        return coerce.mapping(without_unions(orjson.loads(coerce.mapping(holder).get("value", ""))))
    return {}
