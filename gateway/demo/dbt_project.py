"""The manifest of the shop's dbt project, with only the keys that are read."""

from datetime import UTC, date, datetime, time
from typing import Any

from gateway.demo.tables import load_days, plain_sql

SOURCES = ("curated.customers", "curated.orders", "marts.daily_revenue")
MODEL = "model.shop.customer_value"


def manifest(today: date) -> dict[str, Any]:
    sources = {
        f"source.shop.{table}": {"resource_type": "source", **_table(table, "identifier")}
        for table in SOURCES
    }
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
