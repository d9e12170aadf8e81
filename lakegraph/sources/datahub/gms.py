"""Reads and writes the entities of DataHub's metadata service, by its OpenAPI v3."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lakegraph.model.batches import batched
from lakegraph.model.limits import Limits
from lakegraph.runtime.http import WebApi
from lakegraph.sources import loose
from lakegraph.sources.datahub.settings import DataHubSettings

ENTITIES = "/openapi/v3/entity"
PAGE_SIZE = 100
# A page is empty where none of its entities has the aspects that were asked for.
MAX_EMPTY_PAGES = 1_000


class Aspect(NamedTuple):
    # As GMS gave it.
    value: dict[str, Any]
    # For `If-Version-Match`, where it was asked for.
    version: str | None


class Stored(NamedTuple):
    urn: str
    aspects: dict[str, Aspect]


class Gms(WebApi):
    def __init__(self, settings: DataHubSettings, limits: Limits) -> None:
        token = settings.token.get_secret_value().strip() if settings.token else ""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__("DataHub", settings.url or "", settings, limits, headers=headers)

    def scroll(self, type_: str, aspects: Sequence[str]) -> Iterator[Stored]:
        """All that a search finds, soft-deleted or not. Their aspects are not from the index."""
        path, body = f"{ENTITIES}/scroll", {"entities": [type_], "aspects": list(aspects)}
        params = {"count": PAGE_SIZE, "query": "*", "includeSoftDelete": True, "skipCache": True}
        seen: set[str] = set()
        empty_pages = 0
        while True:
            reply = loose.mapping(self.json("POST", path, params=params, body=body))
            page = self._entities(reply.get("entities"), path)
            urns, scroll_id = {each.urn for each in page}, reply.get("scrollId")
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
    ) -> Iterator[Stored]:
        """One that has none of the aspects is left out."""
        path = f"{ENTITIES}/{type_}/batchGet"
        for batch in batched(urns, PAGE_SIZE):
            body = [{"urn": urn, **{name: {} for name in aspects}} for urn in batch]
            reply = self.json("POST", path, params={"systemMetadata": versioned}, body=body)
            yield from self._entities(reply, path)

    def upsert(self, type_: str, proposals: Mapping[str, Mapping[str, Aspect]]) -> None:
        """By URN. All or none are written, each only over its version or, with none, as new."""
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

    def _entities(self, items: object, path: str) -> list[Stored]:
        found = [item for item in loose.mappings(items) if isinstance(item.get("urn"), str)]
        if not isinstance(items, list) or len(found) < len(items):
            raise self.failure("answered with something that is no list of entities", path)
        return [Stored(item["urn"], dict(_aspects(item))) for item in found]


def _conditional(aspect: Aspect) -> dict[str, Any]:
    return {"value": aspect.value, "headers": {"If-Version-Match": aspect.version or "-1"}}


def _aspects(entity: dict[str, Any]) -> Iterator[tuple[str, Aspect]]:
    for name, held in entity.items():
        if isinstance(value := loose.mapping(held).get("value"), dict):
            version = loose.mapping(held.get("systemMetadata")).get("version")
            yield name, Aspect(value, loose.text(version))
