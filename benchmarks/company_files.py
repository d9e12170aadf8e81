"""Writes a company's files as its tools would: Delta logs, events, a dbt manifest and SQL."""

import random
from pathlib import Path
from typing import Any
from uuid import uuid4

import orjson

from benchmarks.company import BEGAN_AT, DATABASE, Company, Table, type_of


def write_lake(company: Company, folder: Path) -> None:
    for table in company.lake_tables:
        fields = [
            {"name": column, "type": type_of(column), "nullable": True, "metadata": {}}
            for column in table.columns
        ]
        metadata = {
            "id": str(uuid4()),
            "description": f"The {table.name.replace('_', ' ')} of each day.",
            "format": {"provider": "parquet", "options": {}},
            "schemaString": orjson.dumps({"type": "struct", "fields": fields}).decode(),
            "partitionColumns": [],
            "configuration": {},
            "createdTime": int(BEGAN_AT.timestamp() * 1000),
        }
        actions = [{"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}]
        log = folder / table.schema / table.name / "_delta_log"
        log.mkdir(parents=True)
        write_lines(log / f"{0:020}.json", [*actions, {"metaData": metadata}])


def write_lines(file: Path, documents: Any) -> None:
    with file.open("wb") as lines:
        lines.writelines(orjson.dumps(document) + b"\n" for document in documents)


def write_manifest(company: Company, file: Path, models: int, project: str = "analytics") -> None:
    """Write a dbt project whose models each join two tables, which may be earlier models."""
    chance = random.Random(company.seed)
    outside = [table for table in company.tables if not table.is_in_lake]
    sources = {
        f"source.{project}.{t.schema}.{t.name}": t for t in chance.sample(outside, models // 5 + 2)
    }
    parents, nodes = dict(sources), {}
    ids = list(parents)
    for number in range(models):
        left, right = chance.sample(ids, 2)
        model = Table(False, 0, project, f"{parents[left].name.split('_')[0]}_model_{number}")
        sql = _join(model, parents[left], parents[right])
        ids.append(unique_id := f"model.{project}.{model.name}")
        parents[unique_id] = model
        nodes[unique_id] = _node(model, "model") | {
            "config": {"materialized": "table"},
            "depends_on": {"nodes": [left, right]},
            "raw_code": sql,
            "compiled_code": sql,
        }
    metadata = {
        "dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json",
        "adapter_type": "postgres",
        "project_name": project,
        "generated_at": BEGAN_AT.isoformat(),
    }
    listed = {unique_id: _node(table, "source") for unique_id, table in sources.items()}
    file.write_bytes(orjson.dumps({"metadata": metadata, "nodes": nodes, "sources": listed}))


def write_scripts(company: Company, folder: Path, scripts: int) -> None:
    chance = random.Random(company.seed + 1)
    outside = [table for table in company.tables if not table.is_in_lake]
    folder.mkdir()
    for number in range(scripts):
        left, right = chance.sample(outside, 2)
        export = Table(False, 0, "exports", f"{left.name}_{number}")
        sql = f"CREATE TABLE {'.'.join(export.path)} AS {_join(export, left, right)};\n"
        (folder / f"{export.name}.sql").write_text(sql)


def _node(table: Table, resource_type: str) -> dict[str, Any]:
    return {
        "resource_type": resource_type,
        "database": DATABASE,
        "schema": table.schema,
        "name": table.name,
        "description": f"The {table.name.replace('_', ' ')}.",
        "columns": {column: {"name": column} for column in table.columns},
    }


def _join(target: Table, left: Table, right: Table) -> str:
    """Give the target some columns of each table, and return the query that selects them."""
    aliases = dict.fromkeys(right.columns[-6:], "b") | dict.fromkeys(left.columns[:6], "a")
    target.columns = list(aliases)
    selected = ", ".join(f"{alias}.{column}" for column, alias in aliases.items())
    tables = f"{'.'.join(left.path)} AS a JOIN {'.'.join(right.path)} AS b"
    return f"SELECT {selected} FROM {tables} ON a.{left.columns[0]} = b.{right.columns[0]}"
