"""Reads tags, and links or unlinks them one by one.

Ranger's bulk import is not used: it sets all of a resource's tags at once, and what Ranger serves
of the others is too little to write them back unharmed.
"""

import re
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from itertools import product
from typing import Any

from lakegraph.governance.policy_engine import Resource, Tagging
from lakegraph.governance.ranger.client import RangerClient
from lakegraph.governance.ranger.documents import (
    Levels,
    LinkPage,
    ServiceTags,
    Tag,
    TaggedResource,
    TagLink,
)
from lakegraph.governance.ranger.matching import (
    LEVELS,
    is_of_tables,
    is_only,
    levels_of,
    literal_resource,
    names_in,
)
from lakegraph.model.batches import grouped, grouped_pairs
from lakegraph.model.errors import BadInput, Conflict, LakegraphError
from lakegraph.runtime.http import HttpError, segment

_EXISTING = re.compile(rb"resource with Id (\d+) already exists")


class Tags:
    def __init__(self, client: RangerClient) -> None:
        self._client = client
        self._latest: ServiceTags | None = None

    def in_force(self) -> ServiceTags:
        known = self._latest
        path = f"/tags/secure/download/{segment(self._client.service)}"
        version = known.tag_version if known else -1
        self._latest = found = self._client.download(ServiceTags, path, known, version)
        return found

    def taggings(self, tags: Collection[str]) -> set[Tagging]:
        spellings = grouped(tags, str.lower)
        return {Tagging(at, tag) for at, key in self._holders() for tag in spellings.get(key, ())}

    def change(
        self, added: Collection[Tagging], removed: Collection[Tagging]
    ) -> dict[Tagging, LakegraphError]:
        if not (added or removed):
            return {}
        # What is both added and removed stays.
        wanted = {_key(each): (each, False) for each in removed}
        wanted |= {_key(each): (each, True) for each in added}
        holders, types = self._holders(), cache(self._types)
        failures: dict[Tagging, LakegraphError] = {}
        for key, (tagging, is_wanted) in wanted.items():
            try:
                if is_wanted and key not in holders:
                    self._link(tagging, types)
                elif not is_wanted:
                    self._unlink(tagging, holders.get(key, []))
            except (BadInput, Conflict) as error:
                failures[key] = error
            except HttpError as refusal:
                if refusal.status not in (400, 500):
                    raise
                failures[key] = refusal
        holders = self._holders()
        for key, (_, is_wanted) in wanted.items():
            if (key in holders) != is_wanted:
                failures.setdefault(key, self._client.web.failure("did not keep the change"))
        return {each: failures[_key(each)] for each in (*added, *removed) if _key(each) in failures}

    def _holders(self) -> dict[Tagging, list[TaggedResource]]:
        return grouped_pairs(
            (Tagging(resource, tag.type.lower()), holder)
            for holder, tag in self.in_force().pairs()
            for resource in _named(holder.resource_elements)
        )

    def _types(self) -> list[str]:
        return self._client.get(list[str], "/tags/types/")

    def _link(self, tagging: Tagging, types: Callable[[], list[str]]) -> None:
        resource = literal_resource(tagging.resource, len(LEVELS))
        if not tagging.tag.strip():
            raise BadInput("A tag needs a name.")
        spelling = self._defined(tagging.tag, types())
        holder = self._holder(resource)
        tag = self._client.call(Tag, "POST", "/tags/tags/", body={"type": spelling})
        ends = {"tag-guid": tag.guid, "resource-guid": holder.guid}
        self._client.call(TagLink, "POST", "/tags/tagresourcemaps/", params=ends)

    def _defined(self, tag: str, types: list[str]) -> str:
        """Define a tag type if needed. Ranger's spelling is kept, as tag policies match by case."""
        if tag in types:
            return tag
        if others := [each for each in types if each.lower() == tag.lower()]:
            return min(others)
        definition = {"name": tag, "source": "Lakegraph"}
        self._client.call(dict[str, Any], "POST", "/tags/tagdefs/", body=definition)
        types.append(tag)
        return tag

    def _holder(self, resource: Resource) -> TaggedResource:
        elements = {k: v.to_json() for k, v in levels_of([name] for name in resource).items()}
        body = {"serviceName": self._client.service, "resourceElements": elements}
        # An update would wipe the owner and whatever else another tool put there.
        path, once = "/tags/resources/", {"updateIfExists": "false"}
        try:
            return self._client.call(TaggedResource, "POST", path, body=body, params=once)
        except HttpError as refusal:
            if not (existing := _EXISTING.search(refusal.reply.body)):
                raise
        return self._client.get(TaggedResource, f"/tags/resource/{int(existing[1])}")

    def _unlink(self, tagging: Tagging, holders: list[TaggedResource]) -> None:
        for holder in holders:
            pairs = zip(LEVELS, tagging.resource, strict=False)
            if not all(is_only(holder.resource_elements[level], name) for level, name in pairs):
                raise Conflict("Ranger has this tag on several names at once. Remove it there.")
        for holder_id in {holder.id for holder in holders}:
            for link in self._client.paged(partial(self._links, resourceId=holder_id)):
                if link.resource_id != holder_id:
                    continue
                tag = self._client.get(Tag, f"/tags/tag/{link.tag_id}")
                if tag.type.lower() == tagging.tag.lower():
                    self._client.delete(f"/tags/tagresourcemap/{link.id}")

    def _links(self, **params: object) -> list[TagLink]:
        return list(self._client.get(LinkPage, "/tags/tagresourcemaps/paginated", **params).list)


def _key(tagging: Tagging) -> Tagging:
    return Tagging(tuple(name.lower() for name in tagging.resource), tagging.tag.lower())


def _named(levels: Levels) -> Iterator[Resource]:
    """Yield the resources that are named literally, skipping patterns and unprintable names."""
    if is_of_tables(levels):
        for resource in product(*(names_in(levels[level]) for level in LEVELS[: len(levels)])):
            if all(name and name.isprintable() for name in resource):
                yield resource
