"""Finding what is affected: against a recursive query, and by column against by table."""

import random
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice

import psycopg

from benchmarks.figures import Figure, as_long, faster, in_turns, medians
from benchmarks.large import lakehouse, queries
from benchmarks.large.reach import Reach
from benchmarks.large.stores import on_sqlite, postgresql_store, sections
from benchmarks.servers import Ask, serving

TARGETS = 5
USER = "all-reader"
# The usual way to do it in SQL: follow every path, carrying it along as a guard against cycles.
EVERY_PATH = """
WITH RECURSIVE paths (last, hops, trail) AS (
    SELECT to_id, 1, ARRAY[from_id, to_id] FROM edges WHERE from_id = %s
    UNION ALL
    SELECT to_id, hops + 1, trail || to_id FROM paths JOIN edges ON from_id = last
    WHERE to_id <> ALL (trail)
)
SELECT last, min(hops) FROM paths GROUP BY 1 ORDER BY 2, 1"""


def measure() -> Iterator[Figure]:
    reach = Reach()
    columns, tables, large = (
        list(islice(each, TARGETS))
        for each in (by_column(reach, 2_000), by_table(reach, 2_000), by_table(reach, 20_000))
    )
    with serving(on_sqlite(1)) as gateway:
        client = gateway.client(USER)
        for ask, count in (*columns, *tables):
            if client.data(ask)["table"]["impact"]["totalCount"] != count:
                raise RuntimeError(f"The count is not the generator's, for {ask.variables}")
        pairs = [(column[0], table[0]) for column, table in zip(columns, tables, strict=True)]
        timers = {"column": lambda p: client.seconds(p[0]), "table": lambda p: client.seconds(p[1])}
        taken = medians(in_turns(timers, pairs, 10))
    yield as_long("Impact on 2,000 columns, against 2,000 tables", *taken.values(), 3)
    yield from against_sql([ask for ask, _ in large])


def against_sql(asks: list[Ask]) -> Iterator[Figure]:
    with ExitStack() as stack:
        url = stack.enter_context(postgresql_store())
        db = stack.enter_context(psycopg.connect(url, autocommit=True))
        client = stack.enter_context(serving(sections(1, url))).client(USER)
        jobs = {id_ for (id_,) in db.execute("SELECT id FROM entities WHERE kind = 'DATA_JOB'")}

        def in_sql(ask: Ask) -> float:
            named = "SELECT id FROM entities WHERE name = %(name)s"
            root, began = db.execute(named, ask.variables).fetchone(), time.perf_counter()
            rows = db.execute(EVERY_PATH, root).fetchall()
            seconds = time.perf_counter() - began
            if (
                len({id_ for id_, _ in rows} - jobs)
                != client.data(ask)["table"]["impact"]["totalCount"]
            ):
                raise RuntimeError(f"The counts differ, for {ask.variables}")
            return seconds

        client.data(queries.page(lakehouse.REGION - 1))
        cold = client.seconds(asks[0])
        taken = in_turns({"ours": client.seconds, "sql": in_sql}, asks, 2)
    what = "Finding 20,000 affected tables on PostgreSQL"
    yield faster(f"{what}, against a recursive query", *map(statistics.median, taken.values()), 15)
    yield faster("The same, with none of the graph in memory", cold, taken["sql"][0])


def by_table(reach: Reach, size: int) -> Iterator[tuple[Ask, int]]:
    """Each with the number of tables that it reaches."""
    for table in random.Random(2).sample(range(lakehouse.REGION), lakehouse.REGION):
        if abs((count := len(reach.tables(table))) / size - 1) < 0.05:
            yield queries.impact(table), count


def by_column(reach: Reach, size: int) -> Iterator[tuple[Ask, int]]:
    chance = random.Random(3)
    for table in chance.sample(range(lakehouse.REGION), lakehouse.REGION):
        column = chance.choice(lakehouse.column_names(table))
        if abs(len(reached := reach.columns(table, column)) / size - 1) < 0.05:
            yield queries.impact(table, column), len({each for each, _ in reached})
