"""Ingest, first-time graphs and first-time searches, against data-rentgen on one PostgreSQL."""

import random
import statistics
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import orjson

from benchmarks.company import SEED, Company, Table, run_event
from benchmarks.deployment import urn_of
from benchmarks.figures import Figure, as_long, faster, in_turns, medians
from benchmarks.fleet import new_folder, new_store
from benchmarks.peers import rentgen
from benchmarks.servers import Ask, Client, serving
from lakegraph.model.batches import batched

EVENTS, BATCH, TARGETS = 3_000, 500, 60
GRAPH = """query($urn: String!) { entity(ref: {urn: $urn}) { ... on Traceable { lineage(depth: 3) {
  nodes { key kind entity { qualifiedName } }
  edges { fromKey toKey kind columns { fromKey fromColumn toColumn } } } } } }"""
SEARCH = """query($text: String!) { search(text: $text, filter: {kinds: [DATASET]}) {
  totalCount nodes { entity { urn qualifiedName platform } } } }"""


def measure() -> Iterator[Figure]:
    company = Company(2 * EVENTS)
    # The peer has no engine, so both know every table from events alone.
    for table in company.tables:
        table.is_in_lake = False
    # It keeps runs in monthly partitions, which begin with this month.
    since = datetime.now(UTC)
    events = [
        run_event(t, since + timedelta(milliseconds=n)) for n, t in enumerate(company.built_tables)
    ]
    with (
        rentgen.running(new_store("PostgreSQL"), new_folder()) as peer,
        serving({"store": {"url": new_store("PostgreSQL")}}) as gateway,
    ):
        producer, reader = gateway.client("producer", "ingester"), gateway.client("reader")
        indexing = []

        def load(batch: Sequence[object]) -> float:
            seconds = producer.post("/api/v1/lineage/batch", orjson.dumps(batch))[0]
            # The peer indexes as it writes. Here that follows, and would slow the peer's turn.
            indexing.append(gateway.seconds_until_idle())
            return seconds

        taken = in_turns({"ours": load, "theirs": peer.load}, list(batched(events, BATCH)))
        ours, theirs = (sum(seconds) / EVENTS for seconds in taken.values())
        yield faster("Ingest, for each event", ours, theirs, 5)
        with_indexing = ours + sum(indexing) / EVENTS
        yield faster(
            "The same, with the CPU time of what it leaves for later", with_indexing, theirs
        )
        tables = random.Random(SEED).sample(company.built_tables, 2 * TARGETS)
        yield from reads(reader, peer.client, tables[:TARGETS], tables[TARGETS:], since)
        alone = [
            producer.post("/api/v1/lineage", orjson.dumps(run_event(t, datetime.now(UTC))))[0]
            for t in tables
        ]
        yield as_long(
            "One event alone, against its share of a batch", statistics.median(alone), ours, 4
        )


def reads(
    ours: Client, theirs: Client, roots: list[Table], sought: list[Table], since: datetime
) -> Iterator[Figure]:
    def get(path: str, **parameters: object) -> tuple[float, bytes]:
        return theirs.send("GET", f"/v1/{path}?{urlencode(parameters)}")

    def their_id(table: Table) -> int:
        name = table.reported()["name"]
        items = orjson.loads(get("datasets", search_query=name)[1])["items"]
        return next(int(item["id"]) for item in items if item["data"]["name"] == name)

    ids = {table: their_id(table) for table in roots}
    # Its depth counts the edges on both sides of a job.
    scope = {"granularity": "JOB", "depth": 6, "include_column_lineage": True, "since": since}
    sizes = {"ours": [], "theirs": []}

    def our_graph(table: Table) -> float:
        seconds, data = ours.ask(Ask(GRAPH, {"urn": urn_of(table)}))
        nodes = data["entity"]["lineage"]["nodes"]
        sizes["ours"].append(sum(node["kind"] == "DATASET" for node in nodes))
        return seconds

    def their_graph(table: Table) -> float:
        seconds, reply = get("datasets/lineage", start_node_id=ids[table], **scope)
        sizes["theirs"].append(len(orjson.loads(reply)["nodes"]["datasets"]))
        return seconds

    taken = medians(in_turns({"ours": our_graph, "theirs": their_graph}, roots))
    datasets = " and ".join(f"{size:g}" for size in medians(sizes).values())
    yield faster(
        f"A first-time depth-3 graph with columns ({datasets} datasets)", *taken.values(), 5
    )
    timers = {
        "ours": lambda text: ours.seconds(Ask(SEARCH, {"text": text})),
        "theirs": lambda text: get("datasets", search_query=text)[0],
    }
    names = [table.name for table in sought]
    yield faster("A first-time search for a name", *medians(in_turns(timers, names)).values(), 3)
    words = list({" ".join(name.split("_")[:2]) for name in names})
    yield faster("The same, for two words", *medians(in_turns(timers, words)).values(), 3)
