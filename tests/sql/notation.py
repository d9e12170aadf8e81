"""A short way to write down a flow.

`t.a>x` feeds the target's `x`, `t.a~x` does so indirectly, `t.a` goes to no column, and `t?` is
unresolved.
"""

from lakegraph.model.entities import Field
from lakegraph.sql.lineage.extractor import analyse


def fields(*names):
    return tuple(Field(name, "varchar") for name in names)


# Any other table's columns are unknown.
SCHEMAS = {
    "orders": fields("id", "buyer", "total"),
    "refunds": fields("id", "reason", "amount"),
    "people": (
        *fields("Name"),
        Field("home", "row", members=fields("City", "zip")),
        Field("pets", "array", members=fields("kind", "age")),
        Field("tags", "array"),
    ),
}


def columns_of(table):
    return SCHEMAS.get(table[-1].lower())


def analysed(sql, dialect="trino", **options):
    return analyse(sql, dialect=dialect, **{"columns_of": columns_of} | options)


def flow_of(sql, dialect="trino", **options):
    analysis = analysed(sql, dialect, **options)
    assert analysis.problem is None
    [flow] = analysis.flows
    return flow


def noted(flow):
    assert flow.unresolved | {mapping.table for mapping in flow.mappings} <= flow.reads
    assert all(mapping.is_indirect for mapping in flow.mappings if mapping.to is None)
    return {".".join(table) + "?" for table in flow.unresolved} | {
        ".".join(table + column) + (">~"[is_indirect] + ".".join(to) if to else "")
        for table, column, to, is_indirect, _ in flow.mappings
    }


def assert_lineage(sql, expected, dialect="trino"):
    assert noted(flow_of(sql, dialect)) == set(expected.split())
