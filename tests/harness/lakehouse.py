"""A small lake of real Delta tables, and who may see what in it."""

import json

from deltalake import DeltaTable, Schema


def struct(**fields):
    members = [
        {"name": name, "type": type_, "nullable": name != "id", "metadata": {}}
        for name, type_ in fields.items()
    ]
    return {"type": "struct", "fields": members}


def array(element):
    return {"type": "array", "elementType": element, "containsNull": True}


def create_table(lake, name, /, description=None, **columns):
    """`name` is `schema/table`. A table that is there already is replaced."""
    schema = Schema.from_json(json.dumps(struct(**columns or {"id": "long"})))
    return DeltaTable.create(lake / name, schema, mode="overwrite", description=description)


def build(lake):
    orders = {"id": "long", "amount": "decimal(12,2)", "status": "string", "placed_at": "timestamp"}
    lines = array(struct(sku="string", quantity="integer"))
    raw = create_table(lake, "raw/orders", "Orders as they arrive", **orders, lines=lines)
    raw.alter.set_column_metadata("amount", {"comment": "In euros"})
    create_table(lake, "curated/orders", **orders, customer_id="long", day="date", lines=lines)
    address = struct(city="string", **{"post code": "string"})
    create_table(
        lake, "curated/customers", id="long", ssn="string", Email="string", address=address
    )
    create_table(lake, "marts/revenue", day="date", total="double")
    create_table(lake, "cogrion_system/dq_tables")
    create_table(lake, "information_schema/tables", table_name="string")
    return lake


def settings(lake):
    """Those in the group `staff` see all. The user `analyst` sees no raw schema, and no ssn."""
    readable = ["curated.*", "marts.*", "cogrion_system.*", "information_schema.*"]
    return {
        "kind": "lake",
        "path": lake,
        "namespaces": ["hive://hms:9083"],
        "locations": ["s3://lake/wh"],
        "sync_interval_seconds": 0,
        "grants": [
            {"groups": ["staff"], "tables": ["*"]},
            {"users": ["analyst"], "tables": readable, "hide_columns": ["ssn"]},
        ],
    }


def urn(name):
    return f"urn:li:dataset:(urn:li:dataPlatform:delta-lake,lake.{name},PROD)"
