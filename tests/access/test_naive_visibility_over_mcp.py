"""Every tool of MCP shows a caller exactly what `naive_visibility` allows, and nothing else."""

import json

from tests.access.naive_visibility import USERS, World
from tests.access.test_naive_visibility import SEEDS, among, engine_of, short
from tests.harness.events import event
from tests.harness.mcp import Assistant, names_in
from tests.harness.stores import stores_in_turn
from tests.monitors.asking import set_monitor


def naming_nothing(failure, name):
    return failure["code"], failure["error"].replace(name, "NAME")


@stores_in_turn("seed", SEEDS[:2])
def test_the_tools_show_what_the_grants_say(launch, new_store, tmp_path, seed):
    world = World(seed)
    rows = [{"query": sql, "created": "2020-01-01"} for sql in world.queries()]
    (log := tmp_path / "log.json").write_text(json.dumps(rows))
    gateway = launch(
        store={"url": new_store()},
        engines={"lake": engine_of(world, tmp_path / "lake")},
        sources={
            "log": {"kind": "sql", "path": log, "platform": "hive", "sync_interval_seconds": 0}
        },
        mcp={"editing": True, "previews": True},
    )
    gateway.admin.sync()
    gateway.admin.post(*world.events())
    failed, (_, late) = next(iter(world.jobs.items()))
    gateway.admin.post(event(failed, hour=1, kind="FAIL"))
    set_monitor(gateway.admin, f"lake.{late}", enabled=True, maxAgeMinutes=600)
    for subject, tag in world.tags.items():
        gateway.admin.mutate("addTags", f"lake.{subject}", tags=[tag])
    given = {"check_change": {"change": "drop"}, "edit_metadata": {"add_tags": ["t"]}}

    for user in USERS:
        seen, client = world.seen_by(user), gateway.user(user, groups=())
        assistant, guessing = Assistant(client), Assistant(client)
        found = assistant.pages("search", kinds=["DATASET"], limit=3)
        listed = (name for page in found for name in names_in(page.get("results", ())))
        assert short(listed) == among(seen, world.tables)
        assert found[0]["total"] == len(among(seen, world.tables))
        assistant.pages("search", limit=100)
        for table in among(seen, world.tables):
            name, reached = f"lake.{table}", world.downstream(table)
            columns = names_in(assistant.listed("columns", "get_entity", name))
            assert columns == [c for c in world.columns[table] if f"{table}.{c}" in seen]
            below = names_in(assistant.listed("downstream", "get_lineage", name, depth=99))
            assert (short(below), len(below)) == (among(seen, reached), len(reached))
            breaks = assistant.listed("breaks", "check_change", name, change="drop")
            tables = (each["name"] for each in breaks if each["kind"] == "DATASET")
            assert short(tables) == among(seen, reached)
            shown = [
                sql for sql, named in world.queries().items() if table in named and seen >= {*named}
            ]
            queries = assistant.listed("queries", "get_usage", name, limit=99)
            assert sorted(each["sql"] for each in queries) == sorted(shown)
            assistant.call("get_health", name)
            if columns:
                assert assistant.call("preview_table", name)["columns"] == columns
                assistant.pages("get_lineage", f"{name}.{columns[0]}", depth=99)
        unseen = [[s for s in some if s not in seen][:2] for some in (world.tables, world.paths)]
        for tool in assistant.tools().keys() - {"search"}:
            names = [f"lake.{subject}" for subject in ("no.such", *unseen[0], *unseen[1])]
            failures = {
                naming_nothing(guessing.failure(tool, n, **given.get(tool, {})), n) for n in names
            }
            assert [code for code, _ in failures] == ["NOT_FOUND"]
        hidden, text = world.words_hidden_from(user), json.dumps(assistant.replies)
        assert hidden
        assert [word for word in hidden if word in text] == []
