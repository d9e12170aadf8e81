"""A store whose disk is really full."""

import secrets

from tests.harness import lakehouse
from tests.harness.command import invoke, write_config
from tests.harness.events import arrows, event
from tests.harness.gateway import only_error
from tests.harness.small_disk import small_disk  # noqa: F401

TABLE = "lake.curated.orders"
FULL = "disk is full"
HEALTH = "{ dependencies { name isUp details { problem } } }"


def test_a_full_disk_is_named_by_writes_and_probes_while_reads_go_on(
    small_disk,  # noqa: F811
    start,
    lake,
    tmp_path,
):
    store = {"url": small_disk.store_url}
    config = write_config(tmp_path, store=store, engines={"lake": lakehouse.settings(lake)})
    gateway = start(store=store)
    admin = gateway.admin
    admin.sync()
    admin.mutate("addTags", TABLE, tags=["kept"])
    admin.post(event("clean", ["raw.orders"], ["curated.orders"]))
    assert gateway.http.get("/readyz").json() == {"status": "ok"}

    small_disk.fill()
    many = [event(f"job{number}", ["marts.revenue"], [f"out.t{number}"]) for number in range(400)]
    posted = gateway.http.post("/api/v1/lineage/batch", json=many, headers=admin.headers)
    edit = admin.mutation_reply("setDescription", TABLE, description=secrets.token_hex(9000))
    ready = gateway.http.get("/readyz")
    status, printed = invoke("doctor", "--config", config)

    assert posted.status_code == 503 and FULL in posted.text
    assert FULL in only_error(edit)["message"]
    assert (ready.status_code, ready.json()["status"]) == (200, "read_only") and FULL in ready.text
    assert status == 1 and FULL in printed
    assert FULL in admin.ask(HEALTH)[0]["details"]["problem"]
    assert "lakegraph_store_has_room 0.0" in gateway.http.get("/metrics").text
    assert admin.tags(TABLE) == ["kept"]
    assert arrows(admin, TABLE) == ["clean > curated.orders", "raw.orders > clean"]

    small_disk.free()
    admin.mutate("addTags", TABLE, tags=["later"])
    assert gateway.http.get("/readyz").json() == {"status": "ok"}
