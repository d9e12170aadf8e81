"""OpenLineage events about the generated lakehouse, as Spark would send them."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count
from typing import Any
from uuid import UUID

from benchmarks.large import lakehouse

JOBS = 2_000
PRODUCER = "https://example.com/benchmark"


def events(since: datetime = lakehouse.BUILT_AT) -> Iterator[dict[str, Any]]:
    """Each job runs in turn, again and again. A run is a START and a COMPLETE, and that has the
    output's schema and column lineage. In the first round every job and edge is new.
    """
    chance = random.Random(4)
    targets = chance.sample(range(lakehouse.LAYER, lakehouse.REGION), JOBS)
    chance.seed(str(since))
    for number in count():
        target = targets[number % JOBS]
        origins = [target - lakehouse.LAYER, target - lakehouse.LAYER ^ 1]
        run = {"runId": str(UUID(int=chance.getrandbits(128), version=4))}
        for tick, kind in enumerate(("START", "COMPLETE"), 2 * number + 1):
            facets = _facets(target, origins) if kind == "COMPLETE" else {}
            yield {
                "eventType": kind,
                "eventTime": (since + timedelta(milliseconds=tick)).isoformat(),
                "producer": PRODUCER,
                "run": run,
                "job": {"namespace": "spark", "name": f"refresh_{target}"},
                "inputs": list(map(_named, origins)),
                "outputs": [_named(target) | {"facets": facets}],
            }


def _named(table: int) -> dict[str, Any]:
    return {"namespace": lakehouse.NAMESPACE, "name": ".".join(lakehouse.path_of(table))}


def _facets(target: int, origins: list[int]) -> dict[str, Any]:
    fields = [{"name": f.name, "type": f.data_type} for f in lakehouse.fields_of(target)]
    mapped = {
        name: {"inputFields": [_named(origin) | {"field": name}]}
        for at, name in enumerate(lakehouse.column_names(target))
        if name in lakehouse.column_names(origin := origins[at % 2])
    }
    return {"schema": {"fields": fields}, "columnLineage": {"fields": mapped}}
