"""Every way of reading shows a caller exactly what `naive_visibility` allows, and nothing else."""

import json
import os
import random
import shutil
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from tests.access.naive_visibility import USERS, World, word_of
from tests.harness import exchange
from tests.harness.alerts import INBOX, inbox
from tests.harness.columns import check
from tests.harness.discovery import changes, facets, hits, search
from tests.harness.events import arrows, event, label
from tests.harness.gateway import Client, names
from tests.harness.lakehouse import create_table, urn
from tests.harness.leaks import leak_report, pairs
from tests.harness.profiles import profile, quality_facet, quality_results, run_profile, statuses
from tests.harness.renames import left_behind
from tests.harness.stores import stores_in_turn
from tests.monitors.asking import health, incidents, set_monitor
from tests.tables.asking import run_rules

SEEDS = range(int(os.environ.get("VISIBILITY_SEEDS", "4")))
TREE = """{ catalogs { nodes { schemas { nodes { qualifiedName tables { nodes { qualifiedName
    columns { nodes { qualifiedName } } } } } } } } }"""


class Recording(Client):
    def __init__(self, client):
        self.http, self.headers, self.replies = client.http, client.headers, []

    def reply(self, query, **variables):
        self.replies.append(super().reply(query, **variables))
        return self.replies[-1]


def short(qualified_names):
    return sorted(name.partition(".")[2] for name in qualified_names if "." in name)


def among(seen, *kinds):
    return sorted(name for kind in kinds for name in kind if name in seen)


def lookup(client, world, seen):
    everything = [*world.schemas, *world.tables, *world.paths]
    fields = " ".join(
        f"e{at}: entity(ref: {{path: {json.dumps(path)}}}) {{ qualifiedName }}"
        for at, path in enumerate(["lake", *name.split(".")] for name in everything)
    )
    reply = client.reply(f"{{ {fields} }}")
    assert "errors" not in reply
    found = (entity["qualifiedName"] for entity in reply["data"].values() if entity)
    assert short(found) == among(seen, everything)


def listing(client, world, seen):
    def below(node):
        children = next((each["nodes"] for each in node.values() if isinstance(each, dict)), [])
        return [name for child in children for name in (child["qualifiedName"], *below(child))]

    (catalog,) = client.ask(TREE)["nodes"]
    assert short(below(catalog)) == among(seen, world.schemas, world.tables, world.paths)


def entities(client, world, seen):
    assert short(client.listed("SCHEMA", "DATASET", "COLUMN", "DATA_JOB")) == sorted(seen)


def searching(client, world, seen):
    tables = among(seen, world.tables)
    assert sorted(hits(client, "items")) == sorted(hits(client, "field")) == tables
    assert sorted(hits(client, "make")) == among(seen, world.jobs)
    words = {word_of(path): path for path in world.paths[::2]}
    for word, subject in (words | {tag: name for name, tag in world.tags.items()}).items():
        page, table = search(client, word), ".".join(subject.split(".")[:2])
        assert list(map(label, page["nodes"])) == [table] * (subject in seen)
        assert page["totalCount"] == (subject in seen)
        assert (page["totalIsExact"], page["truncated"]) == (True, False)


def filtering(client, world, seen):
    query = """query($tags: [String!]) { search(text: "", filter: {tags: $tags}) { totalCount
        totalIsExact warnings { message } nodes { matchedColumns { qualifiedName } } } }"""
    for subject, tag in world.tags.items():
        columns = [{"qualifiedName": f"lake.{subject}"}] * (subject in world.paths)
        assert client.ask(query, tags=[tag]) == {
            "totalCount": int(subject in seen),
            "totalIsExact": True,
            "warnings": [],
            "nodes": [{"matchedColumns": columns}] * (subject in seen),
        }


def owning(client, world, seen):
    tables = among(seen, world.tables)
    owned = [(owner, table) for table in tables for owner, _ in world.owners_of(table)]
    for owner in world.owners.values():
        found = hits(client, "", owners=[owner], kinds=["DATASET"])
        assert sorted(found) == [table for its, table in owned if its == owner]
    counts = Counter(f"GROUP:{owner}" for owner, _ in owned)
    assert facets(search(client, "", kinds=["DATASET"]))["OWNER"] == counts
    assert names(client.ask("{ owners { nodes { name } } }")) == sorted(dict(owned))
    query = """{ entities(kinds: [SCHEMA, DATASET, COLUMN]) { nodes {
        qualifiedName effectiveOwners { owner { name } source { qualifiedName } } } } }"""
    for node in client.ask(query)["nodes"]:
        assert [
            (each["owner"]["name"], *short([each["source"]["qualifiedName"]]))
            for each in node["effectiveOwners"]
        ] == world.owners_of(*short([node["qualifiedName"]]))


def faceting(client, world, seen):
    kinds = {"SCHEMA": world.schemas, "DATASET": world.tables, "DATA_JOB": world.jobs}
    counts = {kind: len(among(seen, some)) for kind, some in kinds.items()} | {"CATALOG": 1}
    found = facets(search(client, ""))
    assert found["KIND"] == +Counter(counts)
    assert found["TAG"] == {world.tags[subject]: 1 for subject in among(seen, world.tags)}
    tags = names(client.ask("{ tags { nodes { name } } }"))
    assert tags == sorted(map(world.tags.get, among(seen, world.tags)))
    suggested = client.ask('{ suggestions(text: "ite", first: 50) { text } }')
    assert short(each["text"] for each in suggested) == among(seen, world.tables)


def lineage(client, world, seen):
    for table in among(seen, world.tables):
        origins = {table, *world.downstream(table)}
        steps = [(o, job, t) for job, (o, t) in world.jobs.items() if o in origins]
        shown = [[name if name in seen else "?" for name in step] for step in steps]
        wanted = sorted(" > ".join(pair) for step in shown for pair in (step[:2], step[1:]))
        assert arrows(client, f"lake.{table}", "depth: null, direction: DOWNSTREAM") == wanted


def impact(client, world, seen):
    node = "{ key entity { qualifiedName } }"
    for table in among(seen, world.tables):
        page = client.table(f"lake.{table}", f"impact {{ nodes {{ node {node} path {node} }} }}")
        assert sorted(label(each["node"]) for each in page["impact"]["nodes"]) == sorted(
            name if name in seen else "?" for name in world.downstream(table)
        )


def rejections(client, world, seen):
    page = client.ask("{ tagRejections(first: 1000) { nodes { column { qualifiedName } } } }")
    found = (each["column"]["qualifiedName"] for each in page["nodes"])
    assert short(found) == among(seen, world.paths[::5])


def checking(client, world, seen):
    """Each table has a script that is named after it, and mentions every table."""
    for table in among(seen, world.tables)[:2]:
        places = [each["place"] for each in check(client, f"lake.{table}", "DROP")["untraced"]]
        assert len(places) == len(world.tables) and script_of(table) + ", line 1" in places


def checking_many(client, world, seen):
    query = """query($changes: [ProposedChange!]!, $copies: [ProposedCopy!]) {
        checkChanges(changes: $changes, copies: $copies) { carriedTags { into }
            checks { doubts dataset { qualifiedName } column { qualifiedName }
                breaks { columns path { entity { qualifiedName } } } } } }"""
    subjects = [*world.tables, *world.paths]
    changes = [{"ref": {"path": ["lake", *s.split(".")]}, "change": "DROP"} for s in subjects]
    checks = client.ask(query, changes=changes)["checks"]
    found = [(each["column"] or each["dataset"])["qualifiedName"] for each in checks if each]
    assert short(found) == among(seen, subjects)


def running(client, world, seen):
    sides = "inputs { dataset { qualifiedName } } outputs { dataset { qualifiedName } }"
    page = client.ask(f"{{ runs {{ totalCount nodes {{ runId job {{ name }} {sides} }} }} }}")
    assert sorted(run["job"]["name"] for run in page["nodes"]) == among(seen, world.jobs)
    assert page["totalCount"] == len(page["nodes"])
    for run in page["nodes"]:
        shown = (each["dataset"]["qualifiedName"] for each in (*run["inputs"], *run["outputs"]))
        assert short(shown) == among(seen, world.jobs[run["job"]["name"]])


def using(client, world, seen):
    fields = """usage { frequentQueries(first: 99) { sql }
        joinedWith { dataset { qualifiedName } } } columns { nodes { usage { queryCount } } }"""
    queries = world.queries()
    for table in among(seen, world.tables):
        found = client.table(f"lake.{table}", fields)
        shown = [sql for sql, named in queries.items() if table in named and seen >= {*named}]
        assert sorted(each["sql"] for each in found["usage"]["frequentQueries"]) == sorted(shown)
        partners = {end for ends in world.jobs.values() if table in ends for end in ends} - {table}
        joined = (each["dataset"]["qualifiedName"] for each in found["usage"]["joinedWith"])
        assert short(joined) == among(seen, partners)
        assert all(each["usage"] == {"queryCount": 1} for each in found["columns"]["nodes"])


def leaking(client, world, seen):
    for other in USERS:
        report = leak_report(client, other, groups=[])
        assert pairs(report) == world.leaks(seen, world.seen_by(other))
        assert report["totalCount"] == len(report["nodes"])


def adopting(client, world, seen):
    """Every table was asked for. A search for a hidden word leaves no trace of the word."""
    assert client.ask("{ accessRequestTimes { openCount } }") == {
        "openCount": len(among(seen, world.tables))
    }
    assert client.ask("{ reportedSearches { nodes { text } } }") == {"nodes": []}


def script_of(table):
    return f"fill_{table.partition('.')[2]}.sql"


def feed(client, world, seen):
    edits = [*world.tags.items(), *((s, f"GROUP:{owner}") for s, owner in world.owners.items())]
    edits += [(path, "PII") for path in world.paths[::5]]
    assert [(label(change), change["after"]) for change in changes(client)] == [
        (subject, [value]) for subject, value in edits if subject in seen
    ]


def exporting(client, world, seen):
    subjects = [*world.schemas, *world.tables, *world.paths]
    everything = exchange.exported_rows(client, all=True)
    assert short(name for name in everything if name.startswith("lake")) == among(seen, subjects)
    edited = {*world.tags, *world.owners, *world.paths[::5]}
    assert short(exchange.exported_rows(client)) == among(seen, edited)
    client.replies += [everything, exchange.export(client, "yaml", all=True).decode()]
    for table in among(seen, world.tables)[:3]:
        client.replies.append(exchange.export(client, "odcs", within=f"lake.{table}").decode())


def applying(client, world, seen):
    """A row is refused in the same words whether its name is hidden or misspelt."""
    subjects = [*world.schemas, *world.tables, *world.paths]
    for ending in ("", "x"):
        sheet = "name,tags\n" + "".join(f"lake.{name}{ending},\n" for name in subjects)
        refused = dict(exchange.problems(exchange.attempt(client, sheet, dryRun=True)))
        assert [*refused] == [n for n, name in enumerate(subjects, 2) if ending or name not in seen]
        for line, message in refused.items():
            missing = f"Nothing that you can see is called 'lake.{subjects[line - 2]}{ending}'."
            assert message.startswith(missing)
            client.replies.append(message.removeprefix(missing))


def alerting(client, world, seen):
    shown = [label(change) for change in changes(client)]
    assert list(map(label, inbox(client, "change", first=1000))) == shown
    assert client.ask(INBOX, first=0)["totalCount"] == len(shown)


READINGS = (
    lookup,
    listing,
    entities,
    searching,
    filtering,
    faceting,
    owning,
    lineage,
    impact,
    checking,
    checking_many,
    running,
    using,
    rejections,
    leaking,
    feed,
    alerting,
    exporting,
    applying,
    adopting,
)


@stores_in_turn("seed", SEEDS)
def test_expressions_and_calls_name_only_what_the_caller_sees(launch, new_store, tmp_path, seed):
    world = World(seed)
    (script := tmp_path / "jobs.sql").write_text(world.procedures())
    source = {"kind": "sql", "path": script, "platform": "hive", "sync_interval_seconds": 0}
    engines = {"lake": engine_of(world, tmp_path / "lake")}
    gateway = launch(store={"url": new_store()}, engines=engines, sources={"sql": source})
    gateway.admin.sync()
    fields = """qualifiedName calls { nodes { name } } calledBy { nodes { name } }
        lineage { edges { columns { toColumn expression } } }"""
    query = f"{{ entities(kinds: [DATA_JOB]) {{ nodes {{ ... on DataJob {{ {fields} }} }} }} }}"

    for user in (*USERS, "staff"):
        client = Recording(gateway.user(user, groups=[user]))
        seen = world.seen_by(user) if user in USERS else {*world.tables, *world.paths, *world.jobs}
        jobs = {each["qualifiedName"]: each for each in client.ask(query)["nodes"]}
        assert sorted(jobs) == among(seen, world.jobs)
        for caller, callee in pairwise(world.jobs):
            if caller in seen:
                assert names(jobs[caller]["calls"]) == among(seen, [callee])
            if callee in seen:
                assert names(jobs[callee]["calledBy"]) == among(seen, [caller])
        edges = (edge for job in jobs.values() for edge in job["lineage"]["edges"])
        shown = {each["expression"] for edge in edges for each in edge["columns"] or ()}
        assert shown - {None} == world.expressions(seen)
        hidden = world.words_hidden_from(user) if user in USERS else ()
        assert [word for word in hidden if word in json.dumps(client.replies)] == []


@stores_in_turn("seed", SEEDS)
def test_unused_columns_and_carried_tags_name_only_what_the_caller_sees(
    launch, new_store, tmp_path, seed
):
    world, now = World(seed), datetime.now(UTC)
    read, _, column = world.paths[0].rpartition(".")
    times = [(now - timedelta(hours=hours)).isoformat() for hours in (1, 47)]
    rows = [{"query": f"SELECT {column} FROM {read}", "created": time} for time in times]
    (log := tmp_path / "log.json").write_text(json.dumps(rows))
    source = {"kind": "sql", "path": log, "platform": "hive", "sync_interval_seconds": 0}
    engines = {"lake": engine_of(world, tmp_path / "lake")}
    gateway = launch(store={"url": new_store()}, engines=engines, sources={"log": source})
    gateway.admin.sync()
    for path in world.paths:
        gateway.admin.mutate("addTags", f"lake.{path}", tags=["PII"])
    query = """query($copies: [ProposedCopy!]) {
        unusedDatasets(days: 2) { nodes { columns { qualifiedName } } }
        checkChanges(changes: [], copies: $copies) { carriedTags { origin { qualifiedName } } } }"""
    columns = (path.rpartition(".") for path in world.paths)
    copies = [{"ref": {"name": f"lake.{t}"}, "column": c, "into": "x"} for t, _, c in columns]

    for user in USERS:
        seen = world.seen_by(user)
        unused, checked = gateway.user(user, groups=()).reply(query, copies=copies)["data"].values()
        listed = (c["qualifiedName"] for each in unused["nodes"] for c in each["columns"])
        assert short(listed) == among(seen, world.paths[1:])
        origins = (each["origin"]["qualifiedName"] for each in checked["carriedTags"])
        assert short(origins) == among(seen, world.paths)


@stores_in_turn("seed", SEEDS[:2])
def test_incidents_and_health_name_only_what_the_caller_sees(launch, new_store, tmp_path, seed):
    world = World(seed)
    engine = engine_of(world, tmp_path / "lake")
    gateway = launch(store={"url": new_store()}, engines={"lake": engine})
    gateway.admin.sync()
    gateway.admin.post(*world.events())
    failed, (_, output) = next(iter(world.jobs.items()))
    gateway.admin.post(event(failed, hour=1, kind="FAIL"))
    late = {output, *world.downstream(output)}
    for table in late:
        owners = [{"kind": "GROUP", "name": f"of_{table}"}]
        gateway.admin.mutate("addOwners", f"lake.{table}", owners=owners)
        set_monitor(gateway.admin, f"lake.{table}", enabled=True, maxAgeMinutes=600)
    fields = "cause { name } owners { name } affected { nodes { dataset { qualifiedName } } }"

    for user in USERS:
        client, seen = Recording(gateway.user(user, groups=[])), world.seen_by(user)
        found = incidents(client, fields=fields)
        assert len(found) == bool(seen & late)
        for each in found:
            assert each["cause"] == ({"name": failed} if failed in seen else None)
            shown = (it["dataset"]["qualifiedName"] for it in each["affected"]["nodes"])
            assert short(shown) == among(seen, late)
        for table in among(seen, world.tables):
            wanted = f"hasUpstreamTrouble upstreamIncidents {{ {fields} }}"
            assert health(client, f"lake.{table}", wanted)["hasUpstreamTrouble"] == (table in late)
        client.ask("{ changes(first: 1000) { nodes { urn before after } } }")
        text = json.dumps(client.replies)
        assert [word for word in world.words_hidden_from(user) if word in text] == []


@stores_in_turn("seed", SEEDS[:2])
def test_profiles_and_quality_lists_have_only_what_the_caller_sees(
    launch, new_store, tmp_path, seed
):
    world = World(seed)
    engines = {"lake": engine_of(world, tmp_path / "lake")}
    gateway = launch(store={"url": new_store()}, engines=engines)
    tables = world.tables[:4]
    checked = {table: world.columns[table][1] for table in tables}
    for table, column in checked.items():
        run_rules(gateway.admin, f"lake.{table}", **{column: {"notNull": {"column": column}}})
        run_profile(gateway.admin, f"lake.{table}")

    for user in USERS:
        client, seen = Recording(gateway.user(user, groups=())), world.seen_by(user)
        shown = sorted((t, c, "PASSED") for t, c in checked.items() if f"{t}.{c}" in seen)
        page = quality_results(client)
        assert (statuses(page), page["totals"]["tableCount"]) == (shown, len(shown))
        for table in tables:
            of_one = quality_results(client, {"within": {"name": f"lake.{table}"}})
            assert statuses(of_one) == [each for each in shown if each[0] == table]
        assert quality_facet(client) == +Counter(PASSED=len(shown))
        assert sorted(hits(client, "", quality=["PASSED"])) == [table for table, *_ in shown]
        for table in among(seen, tables):
            columns = (profile(client, f"lake.{table}") or {"columns": ()})["columns"]
            assert [*columns] == [c for c in world.columns[table] if f"{table}.{c}" in seen]
        hidden = world.words_hidden_from(user)
        assert [word for word in hidden if word in json.dumps(client.replies)] == []


def engine_of(world, lake, *more_grants):
    world.build(lake)
    grants = [{"groups": ["staff"], "tables": ["*"]}, *world.grants, *more_grants]
    engine = {"kind": "lake", "path": lake, "namespaces": ["hive://hms:9083"]}
    return engine | {"grants": grants, "sync_interval_seconds": 0}


@stores_in_turn("seed", SEEDS)
def test_what_is_renamed_or_gone_is_named_only_to_those_who_saw_it(
    launch, new_store, tmp_path, seed
):
    world, lake = World(seed), tmp_path / "lake"
    engine = engine_of(world, lake, {"users": list(USERS), "tables": ["moved.*"]})
    gateway = launch(store={"url": new_store()}, engines={"lake": engine})
    gateway.admin.sync()
    for subject in (*world.tables, *world.paths):
        gateway.admin.mutate("addTags", f"lake.{subject}", tags=["t"])
    renamed, dropped, narrowed = (world.tables[start::3] for start in range(3))
    (lake / "moved").mkdir()
    for number, table in enumerate(renamed):
        (lake / table.replace(".", "/")).rename(lake / f"moved/t{number}")
    for table in dropped:
        shutil.rmtree(lake / table.replace(".", "/"))
    for table in narrowed:
        create_table(lake, table.replace(".", "/"), **{world.columns[table][0]: "long"})
    gateway.admin.sync()
    gone = [*dropped, *(f"{table}.{world.columns[table][1]}" for table in narrowed)]

    for user in USERS:
        client, seen = Recording(gateway.user(user, groups=())), world.seen_by(user)
        assert short(left_behind(client)) == among(seen, gone)
        for table in renamed:
            for ref in ({"urn": urn(table)}, {"name": f"lake.{table}"}):
                assert bool(client.get(ref)) == (table in seen)
        changes(client)
        hidden = [word_of(table) for table in world.tables if table not in seen]
        assert [word for word in hidden if word in json.dumps(client.replies)] == []


@stores_in_turn("seed", SEEDS)
def test_every_reading_shows_what_the_grants_say_cold_and_warm(launch, new_store, tmp_path, seed):
    world = World(seed)
    engine = engine_of(world, tmp_path / "lake")
    (scripts := tmp_path / "scripts").mkdir()
    for table in world.tables:
        (scripts / script_of(table)).write_text(f"FROBNICATE {', '.join(world.tables)}; SELECT 1")
    source = {"kind": "sql", "path": scripts, "platform": "hive", "sync_interval_seconds": 0}
    rows = [{"query": sql, "created": "2020-01-01"} for sql in world.queries()]
    (log := tmp_path / "log.json").write_text(json.dumps(rows))
    sources = {"sql": source, "log": source | {"path": log}}
    gateway = launch(store={"url": new_store()}, engines={"lake": engine}, sources=sources)
    gateway.admin.sync()
    gateway.admin.post(*world.events())
    for user in USERS:
        gateway.user(user, groups=()).mutate("follow", "lake")
    for subject, tag in world.tags.items():
        gateway.admin.mutate("addTags", f"lake.{subject}", tags=[tag])
    for subject, name in world.owners.items():
        gateway.admin.mutate(
            "addOwners", f"lake.{subject}", owners=[{"kind": "GROUP", "name": name}]
        )
    for path in world.paths[::5]:
        gateway.admin.mutate("reviewTag", f"lake.{path}", tag="PII", confirmed=False)
    stranger = gateway.user("stranger", groups=())
    for table in world.tables:
        search(stranger, word_of(table))
        stranger.mutate("requestAccess", {"name": f"lake.{table}"}, reason="An audit.")

    for user in USERS:
        seen, hidden, replies = world.seen_by(user), world.words_hidden_from(user), []
        for reading in random.Random(seed).sample(READINGS, len(READINGS)):
            # Another group makes another caller, for whom nothing is cached yet.
            roles = ["steward"] * (reading in (rejections, leaking, adopting))
            client = Recording(gateway.user(user, *roles, groups=[reading.__name__]))
            reading(client, world, seen)
            reading(client, world, seen)
            replies += client.replies
        text = json.dumps(replies)
        assert hidden
        assert [word for word in hidden if word in text] == []
