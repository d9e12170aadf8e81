"""`@ifSupported` turns a field that an object does not offer into a plain null."""

import pytest

from tests.access.edits import code_of
from tests.harness.stores import only_on

TABLE = "lake.curated.orders"


@pytest.mark.parametrize("executor", ["planned", "stock"])
@only_on("sqlite")
def test_only_what_an_object_does_not_offer_loses_its_error(start, executor):
    member = start(server={"executor": executor}).member

    def code(fields, table=TABLE):
        return code_of(member.entity_reply(table, fields, "Table"))

    fields = "viewDefinition @ifSupported history @ifSupported { nodes { version } }"
    assert member.table(TABLE, fields) == {
        "viewDefinition": None,
        "history": {"nodes": [{"version": "0"}]},
    }
    assert code("viewDefinition @ifSupported viewDefinition") == "UNSUPPORTED"
    assert code("history(first: -1) @ifSupported { __typename }") == "BAD_INPUT"
    assert code(fields, "lake.information_schema.tables") == "RESERVED_SCHEMA"
    mutation = 'mutation { runProfile(input: {ref: {path: ["lake"]}}) @ifSupported { __typename } }'
    assert member.error(mutation)["code"] == "UNSUPPORTED"
