"""Lookups, `_entities`, keys and orders show a caller just what `naive_visibility` allows."""

import json

from lakegraph.model.urn import column_urn, public_id
from tests.access.naive_visibility import USERS, World
from tests.access.test_naive_visibility import SEEDS, Recording, among, engine_of, short
from tests.harness.discovery import changes, define, hits
from tests.harness.events import label
from tests.harness.federation import keyed, represented
from tests.harness.keys import keys_of
from tests.harness.lakehouse import urn
from tests.harness.project import settings
from tests.harness.stores import stores_in_turn
from tests.sources.dbt_project import manifest, node, write

ASSETS = "assets(first: 100 %s) { totalCount totalIsExact nodes { entity { qualifiedName } } }"


def table_of(subject):
    return ".".join(subject.split(".")[:2])


def project_of(world):
    """A table's primary key is both its columns. Its first refers to the second of each input."""

    def model(table):
        schema, name = table.split(".")
        keys = [{"type": "primary_key", "columns": world.columns[table]}]
        keys += [
            {"type": "foreign_key", "columns": world.columns[table][:1], "to": f"lake.{origin}"}
            | {"to_columns": world.columns[origin][1:]}
            for origin, target in world.jobs.values()
            if target == table
        ]
        columns = {column: {"meta": {"of": column}} for column in world.columns[table]}
        return node(name, database="lake", schema=schema, constraints=keys, columns=columns)

    return manifest(*map(model, world.tables), adapter_type="trino")


def assets(client, root, arguments=""):
    if (found := client.ask(f"{{ {root} {{ {ASSETS % arguments} }} }}")) is None:
        return None
    total, is_exact, nodes = found["assets"].values()
    assert (total, is_exact) == (len(nodes), True)
    return sorted(map(label, nodes))


def federation(client, world, seen):
    urns = {table: urn(table) for table in world.tables}
    urns |= {path: column_urn(urns[table_of(path)], path.split(".")[2:]) for path in world.paths}
    given = [(name, keyed("Entity", urn=each)) for name, each in urns.items()]
    given += [(path, keyed("Column", id=public_id(urns[path]))) for path in world.paths]
    given += [(table, keyed("Table", qualifiedName=f"lake.{table}")) for table in world.tables]
    found = represented(client, (representation for _, representation in given))
    assert found == [f"lake.{name}" if name in seen else None for name, _ in given]
    found = represented(client, (keyed("Tag", name=tag) for tag in world.tags.values()))
    assert found == [tag if subject in seen else None for subject, tag in world.tags.items()]


def lookups(client, world, seen):
    for subject, tag in world.tags.items():
        wanted = [table_of(subject)] if subject in seen else None
        assert assets(client, f'tag(name: "{tag.upper()}")') == wanted
    tagged = sorted(set(map(table_of, among(seen, world.tags))))
    for order in ("NAME", "LAST_WRITTEN"):
        assert assets(client, 'glossaryTerm(name: "All")', f"orderBy: {order}") == tagged
    owned = {}
    for subject, owner in world.owners.items():
        held = [
            n
            for n in among(seen, world.schemas, world.tables)
            if (owner, subject) in world.owners_of(n)
        ]
        assert assets(client, f'owner(kind: GROUP, name: "{owner}")') == (held or None)
        assert sorted(hits(client, owner)) == held
        owned |= dict.fromkeys(held)
    assert assets(client, 'domain(name: "All")') == sorted(owned)


def keys(client, world, seen):
    for table in among(seen, world.tables):
        first, second = world.columns[table]
        foreign = {
            f"{first} > {origin} ({world.columns[origin][1]})"
            for origin, target in world.jobs.values()
            if target == table
            and seen >= {f"{table}.{first}", f"{origin}.{world.columns[origin][1]}"}
        }
        is_whole = seen >= {f"{table}.{first}", f"{table}.{second}"}
        primary, found = keys_of(client, f"lake.{table}")
        assert (primary, sorted(found)) == (
            f"{first}, {second}" if is_whole else None,
            sorted(foreign),
        )
        client.table(f"lake.{table}", "meta columns { nodes { meta } }")


def name_order(client, world, seen):
    query = '{ search(text: "", orderBy: NAME, first: 99) { nodes { entity { qualifiedName } } } }'
    found = (each["entity"]["qualifiedName"] for each in client.ask(query)["nodes"])
    assert [name for name in short(found) if "." in name] == among(seen, world.tables)


@stores_in_turn("seed", SEEDS)
def test_lookups_entities_and_keys_show_what_the_grants_say(launch, new_store, tmp_path, seed):
    world = World(seed)
    source = {"kind": "dbt", **settings(write(tmp_path / "manifest.json", project_of(world)))}
    engines = {"lake": engine_of(world, tmp_path / "lake")}
    gateway = launch(store={"url": new_store()}, engines=engines, sources={"dbt": source})
    admin = gateway.admin
    admin.sync()
    for mutation in ("saveGlossaryTerm", "saveDomain"):
        define(admin, mutation, name="All")
        define(admin, mutation, name="Some", parent="All")
    for subject, tag in world.tags.items():
        admin.mutate("addTags", f"lake.{subject}", tags=[tag])
        admin.mutate("addTerms", f"lake.{subject}", terms=["Some"])
    for subject, name in world.owners.items():
        admin.mutate("addOwners", f"lake.{subject}", owners=[{"kind": "GROUP", "name": name}])
        admin.mutate("setDomain", f"lake.{subject}", domain="Some")
    log = "{ changes(first: 1000) { nodes { id } } }"
    ids = [each["id"] for each in admin.ask(log)["nodes"]]
    by_id = "query($ids: [ID!]!) { nodes(ids: $ids) { ... on Change { urn before after } } }"

    for user in USERS:
        seen, replies = world.seen_by(user), []
        for reading in (federation, lookups, keys, name_order):
            # Another group makes another caller, for whom nothing is cached yet.
            client = Recording(gateway.user(user, groups=[reading.__name__]))
            reading(client, world, seen)
            replies += client.replies
        fetched = list(filter(None, client.ask(by_id, ids=ids)))
        assert fetched == [{key: c[key] for key in fetched[0]} for c in changes(client)]
        text = json.dumps(replies)
        assert [word for word in world.words_hidden_from(user) if word in text] == []
