"""Finds the entities that changed, from GMS's log of the aspects that it wrote.

GMS's search index cannot tell that: `lastModified` there is the time in the entity's own tool.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import orjson

from lakegraph.sources import loose
from lakegraph.sources.datahub.entities import OF_FIELDS, TYPES, without_unions
from lakegraph.sources.datahub.gms import Gms
from lakegraph.sources.datahub.urns import Urn

POLL = "/openapi/v1/events/poll"
TOPIC = "MetadataChangeLog_Versioned_v1"
EVENTS_PER_POLL = 500
# GMS waits this long for a poll to fill.
POLL_SECONDS = 2
# Past this many events, a full read is cheaper.
MAX_EVENTS = 50_000


@dataclass
class Logged:
    """The entities that changed in one stretch of the change log."""

    # The offset from which the next read continues.
    offset: str
    urns: set[str] = field(default_factory=set)
    # The URNs of changed `schemaField` entities.
    fields: set[str] = field(default_factory=set)
    # True if a change also affects entities other than its own.
    is_far_reaching: bool = False


def end_of_log(gms: Gms) -> str:
    return _poll(gms, {"limit": 1, "pollTimeoutSeconds": 0})[0]


def logged_since(gms: Gms, offset: str) -> Logged | None:
    """Read the log from `offset` to its end. Returns None if there are too many events."""
    logged = Logged(offset)
    for _ in range(MAX_EVENTS // EVENTS_PER_POLL):
        asked = {"limit": EVENTS_PER_POLL, "pollTimeoutSeconds": POLL_SECONDS}
        reached, events = _poll(gms, {"offsetId": logged.offset, **asked})
        if events and reached == logged.offset:
            raise gms.failure("repeats a page of its change log", POLL)
        logged.offset = reached
        for event in events:
            _record_event(logged, _decoded(event))
        if len(events) < EVENTS_PER_POLL:
            return logged
    return None


def _poll(gms: Gms, params: dict[str, Any]) -> tuple[str, list[Any]]:
    reply = loose.mapping(gms.get(POLL, topic=TOPIC, **params))
    offset, events = loose.text(reply.get("offsetId")), reply.get("events")
    if offset is None or not isinstance(events, list):
        raise gms.failure("answered with something that is no list of events", POLL)
    return offset, events


def _record_event(logged: Logged, event: dict[str, Any]) -> None:
    urn, aspect = Urn.parse(event.get("entityUrn")), event.get("aspectName")
    if urn is None:
        logged.is_far_reaching = True
        return
    if urn.type == "schemaField" and aspect in (None, "schemaFieldKey", *OF_FIELDS):
        logged.fields.add(urn.text)
    if urn.type not in TYPES or aspect not in (None, f"{urn.type}Key", *TYPES[urn.type].aspects):
        return
    now, before = (_decoded(event.get(key)) for key in ("aspect", "previousAspectValue"))
    if now and now == before and event.get("changeType") != "DELETE":
        return
    if aspect == "tagProperties" and not before and now.get("name") == urn.parts[0]:
        return  # Without a definition, the tag was already shown by its id.
    logged.urns.add(urn.text)
    logged.is_far_reaching |= (
        urn.type in ("tag", "structuredProperty")
        or aspect == "siblings"
        or (aspect == "status" and bool(now.get("removed")) != bool(before.get("removed")))
    )


def _decoded(holder: object) -> dict[str, Any]:
    """Decode an event, or an aspect inside one. Both arrive as JSON text."""
    with suppress(orjson.JSONDecodeError):
        return loose.mapping(without_unions(orjson.loads(loose.mapping(holder).get("value", ""))))
    return {}
