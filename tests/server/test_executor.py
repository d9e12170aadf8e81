"""The planned executor, held to the stock one."""

import copy
import dataclasses
import json
import os
import random
import re
import tracemalloc
from collections import Counter

import pytest
from graphql import build_client_schema, get_introspection_query

from gateway.executor import documents
from lakegraph.model.entities import Entity
from lakegraph.model.errors import NotFound
from loaders.base import CallerLoader
from tests.harness import lakehouse
from tests.harness.events import event, outside
from tests.harness.gateway import only_error
from tests.harness.project import project, settings
from tests.server.queries import RandomQuery
from tests.sources.dbt_project import write

QUERIES = int(os.environ.get("EXECUTOR_QUERIES", 100))
WRONG_VALUES = (None, None, None, NotFound("It is gone."), ValueError("It broke."), 2**40, "text")


@pytest.fixture
def both(launch, lake, tmp_path):
    """Two gateways on one store: the planned executor's, and the stock one's."""
    shop = {"kind": "dbt", **settings(write(tmp_path / "manifest.json", project()))}
    sections = {"engines": {"lake": lakehouse.settings(lake)}, "sources": {"shop": shop}}
    planned = launch(**sections)
    planned.admin.sync()
    planned.admin.post(event("j", ["raw.orders"], [outside("a"), "curated.orders"], parent="flow"))
    planned.admin.mutate("addTags", "lake.curated.orders", tags=["gold", "daily"])
    return planned, launch(**sections, server={"executor": "stock"})


def spoiled(answer, chance):
    """It, or a part of it. Entities stay whole, since they are the keys of further loads."""
    if isinstance(answer, list | tuple) and answer and chance.random() < 0.9:
        if hasattr(answer, "_fields"):
            name = chance.choice(answer._fields)
            return answer._replace(**{name: spoiled(getattr(answer, name), chance)})
        at = chance.randrange(len(answer))
        return [*answer[:at], spoiled(answer[at], chance), *answer[at + 1 :]]
    if (
        dataclasses.is_dataclass(answer)
        and not isinstance(answer, Entity)
        and chance.random() < 0.9
    ):
        answer, name = copy.copy(answer), chance.choice(dataclasses.fields(answer)).name
        object.__setattr__(answer, name, spoiled(getattr(answer, name), chance))
        return answer
    return chance.choice(WRONG_VALUES if isinstance(answer, str | int) else WRONG_VALUES[:-1])


def loader_classes(base=CallerLoader):
    return {each for child in base.__subclasses__() for each in (child, *loader_classes(child))}


@pytest.fixture
def faults(monkeypatch):
    """While it has a `seed`, a third of all loads go wrong, each always in the same way."""
    setting = {}

    def spoiling(fetch):
        async def one(loader, key):
            # Addresses, clocks and what each has cached of its index differ between the gateways.
            unstable = r" at 0x\w+|datetime\.datetime\(.*?\)|(?s:SearchCounts.*)"
            stable = re.sub(unstable, "", repr(key))
            chance = random.Random(f"{setting['seed']} {type(loader).__name__} {stable}")
            try:
                (answer,) = await fetch(loader, [key])
            except Exception as error:
                return error
            return spoiled(answer, chance) if chance.random() < 1 / 3 else answer

        async def replaced(loader, keys):
            return [await one(loader, k) for k in keys] if setting else await fetch(loader, keys)

        return replaced

    for each in loader_classes():
        if "fetch" in vars(each):
            monkeypatch.setattr(each, "fetch", spoiling(each.fetch))
    return setting


def errors_by_null(reply):
    """Each error, by the path of the null that it left."""
    found = {}
    for error in reply.get("errors", ()):
        place, value = [], reply.get("data")
        for step in error.get("path", ()):
            if value is not None:
                place, value = [*place, step], value[step]
        assert value is None, error
        found.setdefault(tuple(place), []).append(error)
    return found


def compare(planned, stock, tally):
    assert json.dumps(planned.get("data")) == json.dumps(stock.get("data"))
    ours, theirs = errors_by_null(planned), errors_by_null(stock)
    assert ours.keys() == theirs.keys()
    for place, (error, *_) in ours.items():
        if error.get("path", []) == list(place):
            assert ours[place] == theirs[place]
            tally["in place"] += 1
        elif error["path"] in [each["path"] for each in theirs[place]]:
            assert error in theirs[place]
            tally["risen"] += 1
        else:
            # Several faults would null the same place, and the specification lets any one stand.
            tally["another cause"] += 1
    tally["run" if "data" in planned else "invalid"] += 1


@pytest.mark.parametrize("has_faults", [False, True])
def test_random_queries_get_the_data_and_errors_of_the_stock_executor(both, faults, has_faults):
    admin = both[0].admin
    schema = build_client_schema(admin.reply(get_introspection_query())["data"])
    ids = admin.listed(field="id")
    pairs = [[gateway.admin for gateway in both], [gateway.analyst for gateway in both]]
    for client in (client for pair in pairs for client in pair):
        client.headers["X-Request-Id"] = "the-same"
    tally = Counter()

    for seed in range(5 * QUERIES):
        # How soon enough errors have come up changes with the schema.
        if seed >= QUERIES and tally["in place"] > 20 and (tally["risen"] > 20 or not has_faults):
            break
        query = RandomQuery(schema, seed, ids)
        faults.update({"seed": seed} if has_faults else {})
        for variables in (query.variables, query.flipped()):
            replies = [client.reply(query.text, **variables) for client in pairs[seed % 3 == 0]]
            try:
                compare(*replies, tally)
            except AssertionError as error:
                error.add_note(f"Seed {seed}: {query.text} {variables}")
                raise

    assert [bool(each.installation.documents.of(query.text).plans) for each in both] == [
        True,
        False,
    ]
    assert tally["invalid"] < tally["run"] / 20
    assert tally["in place"] > 20
    assert not has_faults or tally["risen"] > max(20, 4 * tally["another cause"]), tally


def test_an_invalid_query_is_refused_every_time(launch):
    member = launch().member

    replies = [member.error("{ viewer { nothing } }")["message"] for _ in range(2)]

    assert replies == ["Cannot query field 'nothing' on type 'Viewer'."] * 2


def test_documents_and_their_plans_are_bounded(launch, monkeypatch):
    monkeypatch.setattr(documents, "MOST_DOCUMENTS", 5)
    gateway = launch()
    admin, held = gateway.admin, gateway.installation.documents
    declared = ", ".join(f"$v{bit}: Boolean!" for bit in range(6))
    fields = " ".join(f"k{bit}: username @include(if: $v{bit})" for bit in range(6))
    query = f"query({declared}) {{ viewer {{ {fields} }} }}"

    for number in range(64):
        bits = {f"v{bit}": bool(number >> bit & 1) for bit in range(6)}
        assert list(admin.ask(query, **bits)) == [f"k{v[1]}" for v in bits if bits[v]]
    assert len(held.of(query).plans) == documents.MOST_PLANS

    for number in range(5):
        admin.ask(f"{{ viewer {{ k{number}: username }} }}")
    assert not held.of(query).plans


def test_sibling_fields_share_their_engine_calls_and_their_reads(start, lake):
    for number in range(5):
        lakehouse.create_table(lake, f"marts/t{number}")
    gateway = start(limits={"table_reads": 1})
    gateway.admin.sync()
    table = 'table(catalog: "lake", schema: "marts", name: "t{}")'.format
    five = " ".join(f"t{n}: {table(n)} {{ columns {{ totalCount }} }}" for n in range(5))
    calls = gateway.record_engine_calls()

    assert "errors" not in gateway.member.reply(f"{{ {five} }}")

    assert calls.count("list_known_columns") == 1
    twice = gateway.member.reply(f"{{ a: {table(0)} {{ rowCount }} b: {table(0)} {{ rowCount }} }}")
    assert twice == {"data": {"a": {"rowCount": 0}, "b": {"rowCount": 0}}}


def test_pages_that_multiply_are_refused_before_they_take_memory(launch, lake):
    lakehouse.create_table(lake, "marts/wide", **{f"c{n}": "long" for n in range(1000)})
    member = launch(engines={"lake": lakehouse.settings(lake)}, limits={"objects": 20_000}).member
    member.columns("lake.marts.wide")
    fields = " ".join(f"n{n}: nodes {{ name }}" for n in range(5))
    for _ in range(2):
        fields = f"nodes {{ dataset {{ columns(first: 1000) {{ {fields} }} }} }}"

    tracemalloc.start()
    try:
        reply = member.entity_reply("lake.marts.wide", f"columns(first: 5) {{ {fields} }}", "Table")
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert (only_error(reply)["code"], peak_bytes < 20e6) == ("LIMIT_EXCEEDED", True)
