"""A workspace's sources, as an admin configures them."""

import pytest

from tests.harness.events import arrows
from tests.harness.project import project, settings
from tests.sources.dbt_project import write

RAW = "lake.raw.orders"
SET = "mutation($s: [SourceInput!]!) { setSources(input: {sources: $s}) { sources { name } } }"
REMOVE = "mutation($n: String!) { removeSource(input: {name: $n}) { sources { name } } }"
LISTED = "{ sources { name kind origin settings health { state } } }"
AUDIT = "{ auditLog { nodes { actor action before after } } }"
WARNINGS = "lineage { warnings { source message } }"


@pytest.fixture
def shop(tmp_path):
    file = write(tmp_path / "manifest.json", project())
    return {"name": "shop", "kind": "dbt", "settings": settings(file)}


def test_a_saved_source_is_its_workspaces_alone_and_outlives_a_restart(start, shop):
    gateway = start()
    gateway.admin.ask(SET, s=[shop])
    assert gateway.member.table(RAW, WARNINGS)["lineage"]["warnings"] == [
        {"source": "shop", "message": "It has not been synced yet."}
    ]

    admin = start().admin
    admin.sync()

    assert admin.ask(LISTED) == [shop | {"origin": "API", "health": {"state": "SUCCEEDED"}}]
    assert len(arrows(admin, RAW)) == 3
    stranger = gateway.user("ada", "platform_admin", workspace="other")
    assert stranger.ask(LISTED) == stranger.ask(AUDIT)["nodes"] == arrows(stranger, RAW) == []


@pytest.mark.parametrize("removal", [(SET, {"s": []}), (REMOVE, {"n": "shop"})])
def test_a_removed_source_takes_its_part_along_and_each_change_is_audited(gateway, shop, removal):
    admin = gateway.admin
    for _ in range(2):
        admin.ask(SET, s=[shop])
    admin.sync()

    assert admin.ask(removal[0], **removal[1]) == {"sources": []}

    assert arrows(admin, RAW) == admin.tags("lake.curated.orders") == []
    assert admin.ask("{ models { totalCount } }") == {"totalCount": 0}
    change = {"actor": "ada", "action": "SOURCES_CHANGED"}
    assert admin.ask(AUDIT)["nodes"] == [
        change | {"before": [], "after": [shop]},
        change | {"before": [shop], "after": []},
    ]
    assert admin.error(REMOVE, n="shop")["code"] == "NOT_FOUND"


@pytest.mark.parametrize(
    ("change", "field", "cause"),
    [
        ({"kind": "dtb"}, "kind", "dtb"),
        ({"name": "Shop"}, "name", "another source in this list"),
        ({"name": "manual"}, "name", "a built-in source"),
        ({"name": "lake"}, "name", "an engine"),
        ({"name": "two words"}, "name", "letters, digits"),
        ({"settings": {}}, "settings", "path"),
        ({"settings": {"path": "x", "pth": "y"}}, "settings", "pth"),
        ({"settings": {"path": "x", "workspace": "other"}}, "settings", "workspace"),
        ({"settings": {"path": "~nobody-here/x"}}, "settings", "path"),
        ({"settings": {"path": "x", "sync_interval_seconds": 1e15}}, "settings", "sync_interval"),
    ],
)
def test_a_bad_source_is_refused_by_its_place_and_nothing_is_saved(
    gateway, shop, change, field, cause
):
    error = gateway.admin.error(SET, s=[shop, shop | {"name": "second"} | change])

    assert (error["code"], error["inputPath"][:4]) == ("BAD_INPUT", ["input", "sources", 1, field])
    assert cause in error["message"]
    assert gateway.admin.ask(LISTED) == []


def test_only_an_admin_sees_or_changes_sources(gateway, shop):
    steward = gateway.user("sam", "steward", "ingester")

    for query, variables in [(LISTED, {}), (AUDIT, {}), (SET, {"s": []}), (REMOVE, {"n": "x"})]:
        assert steward.error(query, **variables)["code"] == "FORBIDDEN"


def test_a_source_in_the_config_file_is_listed_and_cannot_be_changed(start, shop):
    admin = start(sources={"shop": {"kind": "dbt", **shop["settings"]}}).admin

    assert [source["origin"] for source in admin.ask(LISTED)] == ["CONFIG_FILE"]
    assert admin.error(SET, s=[shop])["code"] == "BAD_INPUT"
    assert admin.error(REMOVE, n="shop")["code"] == "CONFLICT"


def test_a_broken_source_does_not_keep_another_from_loading(gateway, shop):
    broken = {"name": "broken", "kind": "dbt", "settings": shop["settings"] | {"path": "nowhere"}}
    gateway.admin.ask(SET, s=[broken, shop])

    states = {each["name"]: each["state"] for each in gateway.admin.sync()}

    assert states == {"lake": "SUCCEEDED", "broken": "FAILED", "shop": "SUCCEEDED"}
    assert len(arrows(gateway.member, RAW)) == 3
    assert gateway.member.table(RAW, WARNINGS)["lineage"]["warnings"] == [
        {"source": "broken", "message": "Its last sync failed."}
    ]
