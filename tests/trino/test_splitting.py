"""A column statement that one table fails. The client is a double: the file metastore fails a
schema's table listing first."""

import asyncio
import re

import pytest

from lakegraph.connectors.engine import Service
from lakegraph.connectors.trino.information_schema import InformationSchema
from lakegraph.model.errors import StatementFailed, split_errors
from lakegraph.model.paths import TablePath

TABLES = [TablePath("c", schema, f"t{number}") for schema in "abc" for number in range(250)]


class FailingOn:
    def __init__(self, broken):
        self.broken = broken
        self.statements = 0

    async def run(self, _, sql):
        self.statements += 1
        schemas, *names = (re.findall(r"'(\w+)'", values) for values in sql.split(" IN ")[1:])
        read = [t for t in TABLES if t.schema in schemas and (not names or t.table in names[0])]
        if self.broken.intersection(read):
            raise StatementFailed("w", "HIVE_METASTORE_ERROR", "broken")
        return [[table.schema, table.table, 1, "id", "bigint", "YES", None] for table in read]


def columns(client):
    return split_errors(
        asyncio.run(InformationSchema(client, Service.IDENTITY, "c").columns(TABLES))
    )


@pytest.mark.parametrize("broken", [{TABLES[0]}, {TABLES[300], TABLES[749]}])
def test_a_broken_table_costs_only_itself(broken):
    listed, failed = columns(FailingOn(broken))

    assert failed.keys() == broken
    assert [len(fields) for fields in listed.values()] == [1] * (len(TABLES) - len(broken))


def test_a_metastore_that_fails_every_table_is_not_asked_about_each():
    client = FailingOn(set(TABLES))

    assert len(columns(client)[1]) == len(TABLES)
    assert client.statements < 100
