"""Large replies: against the stock executor, and against the Node peers."""

import asyncio
import random
import statistics
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from typing import Any

from benchmarks.figures import Figure, faster, in_turns, medians
from benchmarks.large import lakehouse, queries
from benchmarks.large.stores import on_sqlite, sqlite_store
from benchmarks.servers import STATE, Ask, Client, node_peer, serving
from gateway.cli.serving import tune_interpreter
from gateway.config import config_from
from gateway.execution import SCHEMA, RequestContext
from gateway.executor.documents import Documents
from gateway.wiring import open_installation
from lakegraph.model.caller import Caller
from loaders.base import Loaders

TARGETS = 10
ROUNDS = 5
# The peers have no access control, so only a caller who is denied nothing gets the same reply.
USER = "all-reader"


def measure() -> Iterator[Figure]:
    with ExitStack() as stack:
        store = sqlite_store(1, with_links=False)
        config = on_sqlite(1, store)
        stock = config | {"server": {"executor": "stock"}}
        clients = {
            "ours": stack.enter_context(serving(config)).client(USER),
            "stock": stack.enter_context(serving(stock)).client(USER),
            "apollo": stack.enter_context(node_peer("apollo", store)),
            "mercurius": stack.enter_context(node_peer("mercurius", store)),
        }
        for what, asks in large_replies(clients["ours"]).items():
            for ask in asks:
                expected = clients["ours"].data(ask)
                if unlike := [name for name, c in clients.items() if c.data(ask) != expected]:
                    raise RuntimeError(f"The reply of {unlike} differs, for {ask.variables}")
            alone = asyncio.run(execution_alone(config, asks))
            yield faster(f"{what}, execution alone, against stock", *alone, 10)
            taken = medians(in_turns({n: c.seconds for n, c in clients.items()}, asks, ROUNDS))
            yield faster(f"{what}, against stock", taken["ours"], taken["stock"], 5)
            yield faster(f"{what}, against Apollo", taken["ours"], taken["apollo"], 4)
            yield faster(f"{what}, against Mercurius", taken["ours"], taken["mercurius"], 1.25)


def large_replies(client: Client) -> Mapping[str, Sequence[Ask]]:
    chance = random.Random(1)
    schemas = chance.sample(lakehouse.schemas(lakehouse.REGION)[1:], TARGETS)
    graphs = (queries.downstream(t, 5) for t in chance.sample(range(4 * lakehouse.LAYER), 2_000))
    fitting = (
        g for g in graphs if 1_900 <= len(client.data(g)["table"]["lineage"]["nodes"]) <= 2_100
    )
    return {"Tree": list(map(queries.tree, schemas)), "Graph": list(islice(fitting, TARGETS))}


class Remembering(Loaders):
    """Answers from memory what was loaded once, which leaves only the executor's own work."""

    def __init__(self, context: RequestContext, known: dict[type, dict[Any, Any]]) -> None:
        super().__init__(context.services, context.caller)
        self._known = known

    def __getitem__(self, kind: type[Any]) -> Any:
        loader, known = super().__getitem__(kind), self._known.setdefault(kind, {})

        async def fetch(keys: list[Any]) -> list[Any]:
            if missing := [key for key in keys if key not in known]:
                known.update(zip(missing, await kind.fetch(loader, missing), strict=True))
            return [known[key] for key in keys]

        loader.fetch = fetch
        return loader


async def execution_alone(sections: dict[str, Any], asks: Sequence[Ask]) -> list[float]:
    """The planned executor's seconds, and the stock one's."""
    tune_interpreter()
    config, known = config_from(sections, STATE), {}
    async with open_installation(config) as planned:
        stock = replace(planned, documents=Documents(config.limits, may_plan=False))
        taken: tuple[list[float], list[float]] = ([], [])
        for ask in [*asks] * (ROUNDS + 1):
            for installation, seconds in zip((planned, stock), taken, strict=True):
                context = RequestContext(installation, Caller(USER))
                context.loaders = Remembering(context, known)
                began = time.perf_counter()
                result = await SCHEMA.execute(*ask, context)
                seconds.append(time.perf_counter() - began)
                if result.errors:
                    raise result.errors[0]
    return [statistics.median(seconds[len(asks) :]) for seconds in taken]
