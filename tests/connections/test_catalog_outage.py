"""One catalog of a real Trino loses its database."""

import psycopg

from tests.harness.events import label
from tests.services.cable import Cable
from tests.services.process import eventually

LISTS = """{
    search(text: "gauges") { totalIsExact nodes { entity { qualifiedName } } warnings { catalog } }
    inside: search(text: "gauges", filter: {within: {path: ["north"]}}) { totalCount totalIsExact }
    entities(kinds: [DATASET]) { totalCount totalIsExact warnings { catalog } }
    suggestions(text: "gau") { text }
    catalogWarnings { code catalog }
}"""


def test_the_other_catalogs_answer_with_a_warning(launch, dynamic_trino, postgresql, _at_the_end):
    url = postgresql.create_database()
    with psycopg.connect(url) as database:
        database.execute("CREATE TABLE gauges (id bigint)")
    cable = _at_the_end.enter_context(Cable(postgresql.port))
    for name, port in (("north", postgresql.port), ("south", cable.port)):
        jdbc = f"jdbc:postgresql://127.0.0.1:{port}/{url.rpartition('/')[2]}?sslmode=disable"
        dynamic_trino.run(f"""CREATE CATALOG {name} USING postgresql
            WITH ("connection-url" = '{jdbc}', "connection-user" = 'postgres')""")
        _at_the_end.callback(dynamic_trino.run, f"DROP CATALOG {name}")
    engine = {"kind": "trino", "url": dynamic_trino.url, "identity": "impersonate"}
    engines = {"warehouse": engine | {"sync_interval_seconds": 0}}
    member = launch(engines=engines, policy={"visibility_ttl_seconds": 0}).member
    whole = member.reply(LISTS)
    assert whole["data"]["entities"] == {"totalCount": 2, "totalIsExact": True, "warnings": []}

    with cable.garbled(b"not a database"):
        reply = member.whole_reply(LISTS)

    assert "errors" not in reply
    found, south = reply["data"], [{"catalog": "south"}]
    assert list(map(label, found["search"].pop("nodes"))) == ["north.public.gauges"]
    assert found == {
        "search": {"totalIsExact": False, "warnings": south},
        "inside": {"totalCount": 1, "totalIsExact": True},
        "entities": {"totalCount": 1, "totalIsExact": False, "warnings": south},
        "suggestions": [{"text": "north.public.gauges"}],
        "catalogWarnings": [{"code": "CATALOG_UNAVAILABLE", "catalog": "south"}],
    }
    assert [each["catalog"] for each in reply["extensions"]["warnings"]] == ["south"]
    eventually(lambda: member.reply(LISTS) == whole)
