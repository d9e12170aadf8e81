"""Small dbt artifacts."""

import json

GENERATED_AT = "2026-01-31T09:00:00.5Z"


def node(name, resource_type="model", /, *, parents=(), sql=None, config=None, **fields):
    return {
        "unique_id": f"{resource_type}.shop.{name}",
        "resource_type": resource_type,
        "package_name": "shop",
        "name": name,
        "database": "db",
        "schema": "main",
        "path": f"{name}.sql",
        "config": {"materialized": "table"} | (config or {}),
        "depends_on": {"nodes": [parent["unique_id"] for parent in parents]},
        "raw_code": f"-- {name}",
        "compiled_code": sql,
    } | fields


def source(name, /, **fields):
    return node(name, "source", **{"schema": "raw", "identifier": name} | fields)


def ephemeral(name, **fields):
    return node(name, config={"materialized": "ephemeral"}, **fields)


def artifact(kind, version, **metadata):
    address = f"https://schemas.getdbt.com/dbt/{kind}/v{version}.json"
    usual = {"adapter_type": "postgres", "generated_at": GENERATED_AT}
    return {"metadata": {"dbt_schema_version": address} | usual | metadata, "nodes": {}}


def manifest(*nodes, version=12, **metadata):
    content = artifact("manifest", version, **metadata)
    for each in nodes:
        section = f"{each['resource_type']}s"
        if section not in ("sources", "exposures", "metrics", "semantic_models", "groups"):
            section = "nodes"
        content.setdefault(section, {})[each["unique_id"]] = each
    return content


def catalog(*tables):
    """From pairs of a node and its columns' types by name. They are listed last first."""
    content = artifact("catalog", 1) | {"sources": {}}
    for each, types in tables:
        columns = [
            (name, {"name": name, "type": types[name], "index": index})
            for index, name in enumerate(types)
        ]
        section = "sources" if each["resource_type"] == "source" else "nodes"
        content[section][each["unique_id"]] = {"columns": dict(reversed(columns))}
    return content


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content))
    return file
