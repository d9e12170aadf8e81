"""Answers about lineage and usage, in a form that is easy to compare."""

import re

from tests.harness.columns import EDGES, mappings_in
from tests.services.process import eventually

UPSTREAM = "direction: UPSTREAM, depth: 1"


def graph_into(client, table):
    found = client.get(f"lake.{table}", f"lineage({UPSTREAM}) {{ {EDGES} }}", "Traceable")
    return found["lineage"] if found else {"nodes": [], "edges": []}


def feeds(client, table):
    """The mappings into a table, as `origin.column > column`, without schemas."""
    shown = mappings_in(graph_into(client, table))
    return {re.sub(r"^\w+\.(.* [>~] )\w+\.\w+\.", r"\1", each) for each in shown}


def column_counts(client, table):
    """How many queries read each column that any did."""
    fields = "columns { nodes { name usage { queryCount } } }"
    columns = client.table(f"lake.{table}", fields)["columns"]["nodes"]
    return {c["name"]: n for c in columns if c["usage"] and (n := c["usage"]["queryCount"])}


def usage(client, table, fields="queryCount"):
    return client.table(f"lake.{table}", f"usage {{ {fields} }}")["usage"]


def soon(ask, wanted, seconds=15):
    """Waits for an answer, and fails with the last one that was given."""
    try:
        eventually(lambda: ask() == wanted, seconds)
    except TimeoutError:
        assert ask() == wanted
