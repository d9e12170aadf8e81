"""The tables that a statement may name, found without parsing it."""

import random

import pytest

from lakegraph.sql.lineage.mentions import mentioned_tables


@pytest.mark.parametrize(
    ("dialect", "sql", "table"),
    [
        ("tsql", "EXEC x [Raw].[Order Lines]", ("raw", "order lines")),
        ("tsql", "SELECT ?! FROM dw..orders", ("orders",)),
        ("bigquery", "EXPORT ?! `my-project.raw.orders`", ("raw", "orders")),
        ("postgres", "DO $x$ BEGIN DELETE FROM orders; END $x$", ("orders",)),
        ("oracle", "SELECT ?! FROM &schema..orders", ("orders",)),
        ("hive", "SELECT ?! FROM ${env}_raw.orders", ("orders",)),
        ("snowflake", "SELECT ?! FROM orders", ("public", "orders")),
        ("trino", "SELECT 'never closed FROM raw.orders", ("raw", "orders")),
    ],
)
def test_a_name_is_found_however_it_is_spelt(dialect, sql, table):
    assert table in mentioned_tables(sql, dialect, ("dw", "public"))


def test_a_logged_querys_values_are_no_names():
    found = mentioned_tables("CALL f('ann.lee', 'SELECT a FROM t')", "trino", in_any_literal=False)

    assert ("t",) in found and ("ann", "lee") not in found


def test_any_text_gives_names_of_one_or_two_parts():
    chance = random.Random(0)
    pieces = [*"'\"`[].$&{}@ \n;", "$$", "--", "/*", "from ", "a", "B", "q'", "é"]
    for _ in range(3000):
        text = "".join(chance.choices(pieces, k=chance.randrange(14)))
        found = mentioned_tables(text, chance.choice([None, "tsql", "bigquery", "oracle"]))
        assert all(len(table) in (1, 2) and all(table) for table in found), text
