"""MCP's tools and the Python client, each against the GraphQL requests that it makes."""

import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

import orjson

from benchmarks.deployment import STEWARD, Served
from benchmarks.figures import Figure, in_turns, medians, ms
from benchmarks.fleet import SIZES, built
from benchmarks.servers import Ask, Client
from gateway.mcp.tools import change, entity, lineage, search
from lakegraph import client as python
from lakegraph.client import operations
from tests.harness.mcp import message

COLUMNS = [f"{size:,}, {state}" for size in SIZES for state in ("cold", "warm")]
TABLES = 15
ROUNDS = 5
NODES = 10_000
_callers = count()


def _plain_requests(name: str) -> dict[str, list[Ask]]:
    """Return what each call asks of GraphQL."""
    ref, words = {"ref": {"name": name}}, _words(name)
    both = {"upstream": True, "downstream": True, "byColumn": False, "depth": 3, "maxNodes": NODES}
    down = {"direction": "DOWNSTREAM", "collapseJobs": True, "depth": None, "maxNodes": NODES}
    lookup = Ask(operations.ENTITY, ref)
    return {
        "MCP `search`": [Ask(search.QUERY, {"text": words, "first": 10})],
        "MCP `get_entity`": [Ask(entity.OVERVIEW, ref), Ask(entity.COLUMNS, ref | {"first": 1000})],
        "MCP `get_lineage`": [Ask(lineage.QUERY, ref | both)],
        "MCP `check_change`": [Ask(change.QUERY, {"change": ref | {"change": "DROP"}})],
        "`search().first(10)`": [
            Ask(operations.SEARCH, {"text": words, "first": 10, "counted": False})
        ],
        "`dataset()`": [lookup],
        "`dataset().downstream()`": [lookup, Ask(operations.LINEAGE, ref | down)],
    }


def _calls(served: Served) -> dict[str, Callable[[str], object]]:
    port, token = served.gateway.port, _new_token(served)
    client, connection = python.Client(f"http://127.0.0.1:{port}", token), Client(port, token)

    def tool(tool: str, **arguments: Any) -> None:
        headers, body = message("tools/call", name=tool, arguments=arguments)
        _, reply = connection.post("/mcp", orjson.dumps(body), headers)
        if "structuredContent" not in orjson.loads(reply).get("result", ()):
            raise RuntimeError(reply)

    return {
        "MCP `search`": lambda name: tool("search", text=_words(name)),
        "MCP `get_entity`": lambda name: tool("get_entity", name=name),
        "MCP `get_lineage`": lambda name: tool("get_lineage", name=name),
        "MCP `check_change`": lambda name: tool("check_change", name=name, change="drop"),
        "`search().first(10)`": lambda name: client.search(_words(name)).first(10),
        "`dataset()`": client.dataset,
        "`dataset().downstream()`": lambda name: client.dataset(name).downstream(),
    }


def measure() -> Iterator[Figure]:
    cells: dict[str, list[str]] = {}
    first_calls = []
    for size in SIZES:
        with built("SQLite", size).deployment.serving() as served:
            served.gateway.seconds_until_idle()
            tables = random.Random(served.company.seed).sample(served.company.lake_tables, TABLES)
            names = [".".join(table.path) for table in tables]
            first_calls.append(_seconds(_calls(served)["MCP `get_entity`"], names[0]))
            for label in _plain_requests(""):
                for rounds in (0, ROUNDS):
                    ours, plain = _compared(served, label, names, rounds)
                    cells.setdefault(label, []).append(f"{ours / plain:.2f}×: {ms(ours)}")
    yield from (Figure(label, " | ".join(row)) for label, row in cells.items())
    yield Figure("A server's first MCP call", " | | ".join(map(ms, first_calls)) + " |")
    modules = ("sys", "httpx", "lakegraph.client", "gateway.app", "gateway.app, gateway.mcp.server")
    timers = {name: partial(_import_cpu_seconds, name) for name in modules}
    taken = medians(in_turns(timers, [None], ROUNDS))
    for name in modules[1:]:
        seconds = taken[name] - taken["sys"]
        ratio = seconds / (taken["httpx"] - taken["sys"])
        yield Figure(f"CPU time of `import {name}`", f"{ratio:.2f}× httpx's: {ms(seconds)} | | |")


def _compared(served: Served, label: str, names: list[str], rounds: int) -> tuple[float, float]:
    """Time a call and its plain requests in turns. With no rounds, each is a new caller's first."""

    def timers() -> dict[str, Callable[[str], float]]:
        connection = Client(served.gateway.port, _new_token(served))
        return {
            "ours": partial(_seconds, _calls(served)[label]),
            "plain": lambda name: sum(map(connection.seconds, _plain_requests(name)[label])),
        }

    # The store's records are shared by all callers, so neither way should be the one to load them.
    in_turns(timers(), names)
    if rounds:
        taken = medians(in_turns(timers(), names, rounds))
    else:
        firsts = [in_turns(timers(), [name]) for name in names]
        taken = medians({way: [each[way][0] for each in firsts] for way in firsts[0]})
    return taken["ours"], taken["plain"]


def _new_token(served: Served) -> str:
    """Sign in a caller for whom nothing is cached."""
    return served.gateway.token(STEWARD, groups=[f"caller-{next(_callers)}"])


def _words(name: str) -> str:
    return " ".join(name.rpartition(".")[2].split("_")[:2])


def _import_cpu_seconds(module: str, _: object) -> float:
    program = f"import time, {module}; print(time.process_time())"
    return float(subprocess.check_output([sys.executable, "-c", program]))


def _seconds(call: Callable[[str], object], argument: str) -> float:
    began = time.perf_counter()
    call(argument)
    return time.perf_counter() - began
