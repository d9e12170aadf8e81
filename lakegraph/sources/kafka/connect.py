"""Reads Kafka Connect's REST API."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from lakegraph.runtime.http import HttpError, WebApi, segment
from lakegraph.sources.kafka.connectors.config import Connector
from lakegraph.sources.kafka.registry import NOT_OFFERED
from lakegraph.sources.loose import flattened, mapping, text


def read_connectors(api: WebApi) -> Iterator[Connector]:
    for name, info in _listing(api):
        if not (connector := Connector.of(info, name)):
            raise api.failure("answered with something that is no connector")
        reply = _if_offered(api, f"/connectors/{segment(name)}/topics", NOT_OFFERED)
        topics = flattened([mapping(mapping(reply).get(name)).get("topics")])
        yield replace(connector, active_topics=frozenset(filter(None, map(text, topics))))


def _listing(api: WebApi) -> Iterator[tuple[str, object]]:
    reply = api.get("/connectors", expand="info")
    if isinstance(reply, dict):
        yield from reply.items()
    elif isinstance(reply, list) and all(map(text, reply)):
        # Before Kafka 2.3 there are only names, and a connector may go while they are read.
        for name in reply:
            if (info := _if_offered(api, f"/connectors/{segment(name)}", (404,))) is not None:
                yield name, info
    else:
        raise api.failure("answered with something that is no list of connectors")


def _if_offered(api: WebApi, path: str, refusals: tuple[int, ...]) -> Any:
    try:
        return api.get(path)
    except HttpError as error:
        if error.status in refusals:
            return None
        raise
