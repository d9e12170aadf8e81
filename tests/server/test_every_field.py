"""No field needs an argument that the schema calls optional."""

import pytest
from graphql import (
    build_client_schema,
    get_introspection_query,
    get_named_type,
    is_leaf_type,
    is_required_argument,
)

from tests.harness.events import event, outside
from tests.harness.project import project, settings
from tests.sources.dbt_project import write

# For each required argument, by field or else by name.
VALUES = {
    "user": '"analyst"',
    "capability": "LINEAGE",
    "catalog": '"lake"',
    "catalog.name": '"lake"',
    "change": "DROP",
    "changes": "[]",
    "from": '"2025-01-01T00:00:00Z"',
    "gap": "UNOWNED",
    "id": '"{id}"',
    "ids": "[]",
    "kind": "USER",
    "name": '"orders"',
    "namespace": '"hive://hms:9083"',
    "path": '"id"',
    "ref": '{name: "lake.raw.orders"}',
    "schema": '"raw"',
    "schema.name": '"raw"',
    "text": '"orders"',
}


def every_field(type_):
    def select(name, field):
        required = [key for key, each in field.args.items() if is_required_argument(each)]
        given = ", ".join(
            f"{key}: {VALUES.get(f'{name}.{key}') or VALUES[key]}" for key in required
        )
        inner = "" if is_leaf_type(get_named_type(field.type)) else "{ __typename }"
        return f"{name}{f'({given})' if given else ''} {inner}"

    return " ".join(select(name, field) for name, field in type_.fields.items())


@pytest.fixture
def admin(start, tmp_path):
    file = write(tmp_path / "manifest.json", project())
    admin = start(sources={"shop": {"kind": "dbt", **settings(file)}}).admin
    admin.sync()
    admin.post(event("j", ["raw.orders"], [outside("a")], parent="flow"))
    return admin


def test_every_field_answers_with_only_its_required_arguments(admin):
    schema = build_client_schema(admin.reply(get_introspection_query())["data"])
    roots = every_field(schema.query_type).replace("{id}", admin.get("lake", "id")["id"])
    assert admin.reply(f"{{ {roots} }}").get("errors") is None

    listed = admin.ask("{ entities(first: 1000) { nodes { __typename id } } }")["nodes"]
    subjects = {each["__typename"]: {"id": each["id"]} for each in listed}
    subjects |= {"Catalog": "lake", "Schema": "lake.raw", "Column": "lake.raw.orders.id"}
    assert subjects.keys() >= {"Table", "ExternalDataset", "DataJob", "DataFlow", "Dashboard"}
    for name, subject in subjects.items():
        reply = admin.entity_reply(subject, every_field(schema.type_map[name]), name)
        failed = [error["path"][-1] for error in reply.get("errors", ())]
        assert failed == (["viewDefinition", "permissions"] if name == "Table" else []), name
