"""A federated binding's row, from its first record to its last."""

from collections.abc import Mapping

from lakegraph.connections.hosting import Hosting
from lakegraph.connections.repository import Change
from lakegraph.connections.rows import grant_if_first
from lakegraph.model.connections import Binding
from lakegraph.model.errors import (
    Conflict,
)
from lakegraph.model.workspace import AuditAction
from lakegraph.store.tables import bindings


def insert_binding(change: Change, hosting: Hosting, state: Mapping[str, object]) -> int:
    row = {
        "catalog_id": change.inventory.catalog(hosting.catalog.name).row_id,
        "engine_id": change.inventory.engine(hosting.engine.name).row_id,
        "name_in_engine": hosting.name,
        "reads_rows": True,
    }
    return change.tx.insert_for_ids(bindings, [{**row, **state}])[0]


def finish_binding(
    change: Change, hosting: Hosting, binding: Binding, properties: Mapping[str, str]
) -> None:
    state = {"is_ready": True, "properties": properties, "digest": hosting.digest(properties)}
    change.tx.update(bindings, {binding.row_id: state})
    if not binding.is_ready:
        grant_if_first(change, binding.registration.row_id, binding.row_id)
    before = logged_binding(binding) if binding.is_ready else None
    after = {**logged_binding(binding), "properties": properties, "isRemade": binding.is_ready}
    change.log(AuditAction.BINDING_CHANGED, before, after)


def withdraw_binding(change: Change, earlier: Binding) -> Binding:
    """From here on no workspace can take it for its target."""
    binding = change.inventory.binding(earlier.registration.name, earlier.engine.name)
    if binding.workspaces:
        raise Conflict(f"It is the target of the workspace {binding.workspaces[0]}.")
    change.tx.update(bindings, {binding.row_id: {"is_ready": False}})
    return binding


def logged_binding(binding: Binding) -> dict[str, object]:
    place = {"catalog": binding.registration.name, "engine": binding.engine.name}
    state = {"mode": binding.mode, "properties": binding.properties}
    return {**place, "nameInEngine": binding.name_in_engine, **state}
