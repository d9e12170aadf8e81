"""What the benchmarks ask."""

from typing import Any

from benchmarks.large import lakehouse
from benchmarks.servers import Ask

_GRAPH = """nodes { key kind hops hasMoreUpstream hasMoreDownstream entity { name qualifiedName } }
    edges { fromKey toKey kind }"""
FACTS = """name description tableFormat
    columns { nodes { name position dataType isNullable description } }"""


def of_table(table: int, fields: str, declared: str = "", **variables: Any) -> Ask:
    query = f"""query($schema: String!, $name: String! {declared}) {{
        table(catalog: "{lakehouse.CATALOG}", schema: $schema, name: $name) {{ {fields} }} }}"""
    named = {"schema": lakehouse.schema_of(table), "name": lakehouse.name_of(table)}
    return Ask(query, named | variables)


def of_schema(schema: str, fields: str, declared: str = "", **variables: Any) -> Ask:
    query = f"""query($schema: String! {declared}) {{
        catalog(name: "{lakehouse.CATALOG}") {{ schema(name: $schema) {{ {fields} }} }} }}"""
    return Ask(query, {"schema": schema} | variables)


def page(table: int) -> Ask:
    rest = "tags { name } owners { kind name } capabilities upstreamCount downstreamCount"
    return of_table(table, f"{FACTS} {rest}")


def tree(schema: str) -> Ask:
    columns = "columns { nodes { name position dataType isNullable } }"
    return of_schema(schema, f"tables(first: 200) {{ nodes {{ name {columns} }} }}")


def listing(schema: str, after: str | None) -> Ask:
    nodes = "nodes { id name tableFormat } pageInfo { hasNextPage endCursor }"
    fields = f"tables(first: 1000, after: $after) {{ {nodes} }}"
    return of_schema(schema, fields, "$after: String", after=after)


def downstream(table: int, depth: int | None) -> Ask:
    fields = f"lineage(direction: DOWNSTREAM, depth: $depth, maxNodes: 10000) {{ {_GRAPH} }}"
    return of_table(table, fields, "$depth: Int", depth=depth)


def around(table: int) -> Ask:
    return of_table(table, f"lineage(depth: 3) {{ {_GRAPH} }}")


def impact(table: int, column: str | None = None) -> Ask:
    nodes = "nodes { node { hops entity { qualifiedName } } columns }"
    fields = f"impact(column: $column) {{ totalCount truncated {nodes} }}"
    return of_table(table, fields, "$column: String", column=column)


def check(table: int) -> Ask:
    query = """query($path: [String!]!) { checkChange(ref: {path: $path}, change: DROP) {
        safe doubts sources { name isWatching } untraced { place } } }"""
    return Ask(query, {"path": list(lakehouse.path_of(table))})
