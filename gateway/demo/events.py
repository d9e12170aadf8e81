"""The shop's pipelines, as Airflow and Spark send them in OpenLineage events and dbt describes
them.
"""

import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple

from gateway.demo.tables import load_days, plain_sql

Event = dict[str, Any]

METASTORE = "hive://metastore:9083"
SPECIFICATION = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs"
PRODUCER = "urn:lakegraph:demo"
SOURCES = ("curated.customers", "curated.orders", "marts.daily_revenue")
MODEL = "model.shop.customer_value"
ORDERS_IN_DBT = {
    "meta": {"grain": "One row for each order", "support": {"hours": "08:00-18:00", "tier": 1}},
    "constraints": [
        {"type": "primary_key", "columns": ["order_id"]},
        {
            "type": "foreign_key",
            "columns": ["customer_id"],
            "to": "curated.customers",
            "to_columns": ["customer_id"],
        },
    ],
}


def _by_name(table: str) -> Event:
    return {"namespace": METASTORE, "name": table}


def _by_path(table: str) -> Event:
    """Spark names a table by its files, and gives the table's name as a symlink."""
    symlinks = {"identifiers": [{**_by_name(table), "type": "TABLE"}]}
    path = f"warehouse/{table.replace('.', '/')}"
    return {"namespace": "s3a://shop-lake", "name": path, "facets": {"symlinks": symlinks}}


def _described(namespace: str, table: str, /, **columns: str) -> Event:
    fields = [{"name": name, "type": type_} for name, type_ in columns.items()]
    return {"namespace": namespace, "name": table, "facets": {"schema": {"fields": fields}}}


CUSTOMERS = _described(
    "postgres://shop-db:5432", "shop.public.customers", id="int8", name="text", email="text"
)
# No job reads it. GoldenGate does, whose files do not list its columns.
ORDERS = _described(
    "oracle://orders-db:1521",
    "ORCL.SHOP.ORDERS",
    ORDER_ID="NUMBER(19)",
    CUSTOMER_ID="NUMBER(19)",
    STATUS="VARCHAR2(20)",
    AMOUNT="NUMBER(12,2)",
    PLACED_AT="TIMESTAMP",
)


class Task(NamedTuple):
    name: str
    inputs: Sequence[Event]
    outputs: Sequence[Event]
    sql: str | None = None


class Flow(NamedTuple):
    platform: str
    name: str
    hour: int
    tasks: Sequence[Task]


FLOWS = [
    Flow(
        "airflow",
        "shop_extract",
        1,
        [
            # It has no SQL. That of a job that writes a reserved schema is withheld from everyone.
            Task(
                "shop_extract.copy_customers",
                [CUSTOMERS],
                [_by_name("raw.customers"), _by_name("cogrion_system.load_audit")],
            )
        ],
    ),
    Flow(
        "spark",
        "daily_orders_flow",
        2,
        [
            Task(
                "daily_orders",
                [_by_path("raw.orders")],
                [_by_path("curated.orders")],
                f"CREATE OR REPLACE TABLE curated.orders AS {plain_sql('curated.orders')}",
            ),
            Task(
                "clean_customers",
                [_by_path("raw.customers")],
                [_by_path("curated.customers")],
                plain_sql("curated.customers"),
            ),
        ],
    ),
    Flow(
        "airflow",
        "reporting",
        3,
        [
            Task(
                "reporting.daily_revenue",
                [_by_name("curated.orders")],
                [_by_name("marts.daily_revenue")],
                plain_sql("marts.daily_revenue"),
            ),
            Task(
                "reporting.export_revenue",
                [_by_name("marts.daily_revenue")],
                [{"namespace": "s3://shop-exports", "name": "finance/revenue.csv"}],
            ),
        ],
    ),
]


def events(today: date) -> Iterator[Event]:
    yield {
        "eventTime": datetime.combine(load_days(today)[0], time(), UTC).isoformat(),
        "dataset": ORDERS,
        "producer": PRODUCER,
        "schemaURL": f"{SPECIFICATION}/DatasetEvent",
    }
    for day in load_days(today):
        for flow in FLOWS:
            start = datetime.combine(day, time(flow.hour), UTC)
            whole = list(_run(flow, Task(flow.name, [], []), start, minutes=30))
            parent = {
                "parent": {"run": {"runId": whole[0]["run"]["runId"]}, "job": _job(flow, flow.name)}
            }
            yield whole[0]
            for index, task in enumerate(flow.tasks):
                yield from _run(flow, task, start + timedelta(minutes=1 + 8 * index), 7, parent)
            yield whole[1]


def _job(flow: Flow, name: str) -> Event:
    return {"namespace": flow.platform, "name": name}


def _run(
    flow: Flow, task: Task, start: datetime, minutes: int, facets: Event | None = None
) -> Iterator[Event]:
    job_facets: Event = {
        "jobType": {"integration": flow.platform.upper(), "processingType": "BATCH"}
    }
    if task.sql:
        job_facets["sql"] = {"query": task.sql}
    for event_type, at in (("START", start), ("COMPLETE", start + timedelta(minutes=minutes))):
        yield {
            "eventType": event_type,
            "eventTime": at.isoformat(),
            "run": {
                "runId": str(uuid.uuid5(uuid.NAMESPACE_URL, f"{task.name} {start}")),
                "facets": facets or {},
            },
            "job": {**_job(flow, task.name), "facets": job_facets},
            "inputs": task.inputs,
            "outputs": task.outputs,
            "producer": PRODUCER,
            "schemaURL": f"{SPECIFICATION}/RunEvent",
        }


def manifest(today: date) -> dict[str, Any]:
    sources: dict[str, Event] = {
        f"source.shop.{table}": {"resource_type": "source", **_table(table, "identifier")}
        for table in SOURCES
    }
    sources["source.shop.curated.orders"] |= ORDERS_IN_DBT
    *read_by_model, revenue = sources
    model = {
        "resource_type": "model",
        **_table("marts.customer_value", "alias"),
        "path": "marts/customer_value.sql",
        "config": {"materialized": "table"},
        "depends_on": {"nodes": read_by_model},
        "compiled_code": plain_sql("marts.customer_value"),
    }
    dashboard = {
        "resource_type": "exposure",
        "name": "sales_overview",
        "label": "Sales overview",
        "type": "dashboard",
        "owner": {"name": "@analytics"},
        "depends_on": {"nodes": [MODEL, revenue]},
    }
    return {
        "metadata": {
            "dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json",
            "generated_at": datetime.combine(load_days(today)[0], time(4), UTC).isoformat(),
            "adapter_type": "spark",
        },
        "nodes": {MODEL: model},
        "sources": sources,
        "exposures": {"exposure.shop.sales_overview": dashboard},
    }


def _table(table: str, key: str) -> dict[str, str]:
    schema, name = table.split(".")
    return {"package_name": "shop", "name": name, "schema": schema, key: name}
