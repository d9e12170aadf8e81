"""No write can leave a cache or the search index stale: the store applies a rule for each table."""

import ast

import pytest
from sqlalchemy import delete, insert, text, true, update

from lakegraph.store import tables
from lakegraph.store.write_rules import WRITE_RULES
from tests.conftest import ROOT
from tests.harness.discovery import hits
from tests.harness.gateway import only_error
from tests.harness.stores import only_on
from tests.services.datahub import DataHub

ORDERS = "lake.raw.orders"
# The changes that no table shows, each with the folder that announces it.
BY_HAND = {
    "GRANTS": "governance",
    "GOVERNED_TAGS": "annotations",
    "CONNECTIONS": "topology",
}


def write(gateway, change):
    return gateway.call(gateway.installation.store.write, change)


def test_every_table_has_a_rule():
    assert set(WRITE_RULES) == set(tables.metadata.tables.values())


@pytest.mark.parametrize(
    "statement",
    [
        insert(tables.contacts).values(workspace="default", owner="USER:ann", ways=[]),
        update(tables.annotations).values(value="Stale."),
        delete(tables.edges),
    ],
    ids=["insert", "update", "delete"],
)
def test_a_statement_that_goes_around_a_rule_is_refused(gateway, statement):
    with pytest.raises(RuntimeError, match="methods of `Transaction`"):
        write(gateway, lambda tx: tx.db.execute(statement))


def test_a_plain_write_shows_in_the_cache_of_another_process_and_in_search(start):
    writer, reader = start(), start().admin
    writer.admin.mutate("setDescription", ORDERS, description="Walrus.")
    assert reader.get(ORDERS, "description") == {"description": "Walrus."}
    assert hits(reader, "walrus") == ["raw.orders"]

    write(writer, lambda tx: tx.update_where(tables.annotations, true(), {"value": "Penguin."}))
    assert reader.get(ORDERS, "description") == {"description": "Penguin."}
    assert (hits(reader, "walrus"), hits(reader, "penguin")) == ([], ["raw.orders"])

    write(writer, lambda tx: tx.delete_where(tables.annotations, true()))
    assert reader.get(ORDERS, "description") != {"description": "Penguin."}
    assert hits(reader, "penguin") == []


def test_only_a_change_that_no_table_shows_advances_a_revision_by_hand():
    found = {
        (ast.unparse(node.args[0]).removeprefix("Revision."), file.relative_to(ROOT).parts[1])
        for file in (ROOT / "lakegraph").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("tx.advance")
    }

    assert {each for each in found if each[1] != "store"} == set(BY_HAND.items())


@only_on("postgresql")
def test_an_edit_is_not_written_back_while_the_store_is_read_only(start):
    with DataHub(token="t0ken") as gms:
        hub = {"kind": "datahub", "url": gms.url, "token": gms.token, "write_back": True}
        gateway = start(sources={"hub": hub | {"sync_interval_seconds": 0}})
        gateway.admin.sync()
        gateway.admin.columns(ORDERS)
        database = gateway.installation.store.database
        name, setting = database.url.database, "default_transaction_read_only = on"
        write(gateway, lambda tx: tx.db.execute(text(f'ALTER DATABASE "{name}" SET {setting}')))
        database.dispose()

        reply = gateway.admin.mutation_reply("setDescription", ORDERS, description="Ours.")

        assert only_error(reply)["dependency"] == "store"
        assert not gms.held
