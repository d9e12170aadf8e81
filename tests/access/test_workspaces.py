from tests.access.edits import EDITS, edit_codes
from tests.harness.events import arrows, event, jobs, lineage, outside
from tests.harness.lakehouse import settings

TABLE = "lake.curated.orders"


def test_two_workspaces_on_one_catalog_see_nothing_of_each_other(gateway):
    red, blue = (gateway.user("ada", "platform_admin", workspace=name) for name in ("red", "blue"))
    red.post(
        event(
            "load",
            [outside("shop.secret", documentation={"description": "Red's"})],
            ["curated.orders"],
            parent="flow",
        )
    )
    assert set(edit_codes(red, TABLE).values()) == {None}
    red.mutate("addTags", TABLE, tags=["red"])
    red.mutate("addOwners", "lake", owners=[{"kind": "USER", "name": "pat"}])
    only_reds = set(red.listed(field="id")) - set(blue.listed(field="id"))

    assert len(only_reds) == 3
    for id_ in only_reds:
        assert blue.get({"id": id_}) is None
        assert edit_codes(blue, {"id": id_}) == dict.fromkeys(EDITS, "NOT_FOUND")
    assert blue.get({"name": "shop.secret"}) is None
    assert (
        blue.ask('{ openLineageDataset(namespace: "postgres://db", name: "shop.secret") { id } }')
        is None
    )
    assert blue.table(
        TABLE, "description tags { name } aliases { name } qualityConfig { version }"
    ) == {
        "description": None,
        "tags": [],
        "aliases": [],
        "qualityConfig": {"version": 0},
    }
    assert arrows(blue, TABLE) == []
    assert blue.ask("{ changes { nodes { urn } } }")["nodes"] == []
    assert blue.ask(f'{{ changes(ref: {{name: "{TABLE}"}}) {{ nodes {{ urn }} }} }}')["nodes"] == []
    assert (
        "EDIT_TAGS"
        not in gateway.user("pat", workspace="blue").get(TABLE, "capabilities")["capabilities"]
    )


def test_the_same_names_in_two_workspaces_stay_apart(gateway):
    keys = {}
    for name, source in (("red", "a.x"), ("blue", "a.y")):
        admin = gateway.user("ada", "platform_admin", workspace=name)
        admin.post(event("load", [outside(source), "raw.orders"], ["curated.orders"], run="same"))
        analyst = gateway.user("analyst", groups=(), workspace=name)
        keys[name] = [
            node["key"] for node in lineage(analyst, TABLE)["nodes"] if not node["entity"]
        ]

        assert arrows(admin, TABLE) == [
            f"{source} > load",
            "load > curated.orders",
            "raw.orders > load",
        ]
        assert jobs(admin, "runs { totalCount }")["load"]["runs"] == {"totalCount": 1}
    assert keys["red"] != keys["blue"]


def test_a_catalog_is_seen_only_in_the_workspaces_that_it_is_granted_to(start, lake):
    gateway = start(engines={"lake": settings(lake) | {"workspaces": ["red"]}})
    red, blue = (gateway.user("ada", "platform_admin", workspace=name) for name in ("red", "blue"))
    red.sync()
    blue.post(event("j", ["raw.orders"], [outside("a.b")]))

    assert red.listed("CATALOG") == ["lake"]
    assert blue.ask("{ landing { state } }") == {"state": "NO_ACCESS"}
    assert blue.get(red.get(TABLE, "id")) is None
    assert arrows(gateway.user("bea", workspace="blue"), {"name": "a.b"}) == ["? > j", "j > a.b"]
    assert blue.sync() == []
