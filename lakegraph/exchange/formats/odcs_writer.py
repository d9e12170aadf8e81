"""Writes one table as a contract of the Open Data Contract Standard."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from lakegraph.exchange import cells
from lakegraph.exchange.formats.documents import dump, present
from lakegraph.exchange.formats.exported import Exported
from lakegraph.exchange.formats.odcs_reader import GROUP_ROLE, SECONDS
from lakegraph.exchange.formats.odcs_rules import check_of
from lakegraph.model.annotations import OwnerKind
from lakegraph.model.batches import grouped
from lakegraph.model.entities import Column, Table
from lakegraph.model.quality import FreshnessRule, QualityRule, Severity, columns_of
from lakegraph.sql.types import Family, base_name, family_of

API_VERSION = "v3.1.0"
_LOGICAL_TYPES = {
    Family.INTEGER: "integer",
    Family.DECIMAL: "number",
    Family.FLOAT: "number",
    Family.TEXT: "string",
    Family.UUID: "string",
    Family.BOOLEAN: "boolean",
    Family.DATE: "date",
    Family.TIME: "time",
    Family.TIMESTAMP: "timestamp",
    Family.ROW: "object",
}


def contract_of(table: Table, rows: Sequence[Exported]) -> bytes:
    """Write the contract. `rows` has the table, and then each of its columns and their fields."""
    whole, *others = rows
    columns = {row.entity.path: row for row in others if isinstance(row.entity, Column)}
    quality = whole.entered.quality
    rules = quality.rules if quality else ()
    latencies = [r for r in rules if isinstance(r, FreshnessRule) and r.severity is Severity.ERROR]

    def holder(rule: QualityRule) -> str | None:
        named = columns_of(rule)
        return named[0] if len(named) == 1 and named[0] in columns else None

    is_scheduled = quality and quality.enabled and quality.schedule
    timing = {"scheduler": "cron", "schedule": quality.schedule} if quality and is_scheduled else {}
    checks = {
        path: [check_of(rule, path is not None) | timing for rule in its]
        for path, its in grouped((r for r in rules if r not in latencies), holder).items()
    }
    top = [it for row in others if isinstance(it := row.entity, Column) and not it.parts[1:]]
    schema = present(
        name=table.name,
        logicalType="object",
        physicalType=table.relation_type and table.relation_type.lower().replace("_", " "),
        **_shown(whole),
        properties=[_property(column, columns, checks) for column in top],
        quality=checks.get(None),
    )
    contract = present(
        apiVersion=API_VERSION,
        kind="DataContract",
        id=str(uuid5(NAMESPACE_URL, table.urn)),
        name=table.qualified_name,
        version="1.0.0",
        status="active",
        domain=whole.entered.domain,
        # Where clients reach the engine is not the gateway's to tell.
        servers=[
            {"server": table.named_path.catalog, "type": "custom"}
            | {"catalog": table.named_path.catalog, "schema": table.named_path.schema}
        ],
        schema=[schema],
        team=_team(whole),
        slaProperties=[_latency(table, rule) for rule in latencies],
    )
    return dump(contract)


def _shown(row: Exported) -> dict[str, Any]:
    _, entered, reported = row
    assert reported
    tags = [*(tag for tag, is_in in entered.tags.items() if is_in), *reported.tags]
    return present(description=entered.description or reported.description, tags=sorted(tags))


def _property(
    column: Column, rows: Mapping[str, Exported], checks: Mapping[str | None, Any]
) -> dict[str, Any]:
    fields = [_property(each, rows, checks) for each in column.fields]
    logical_type = _LOGICAL_TYPES.get(family_of(column.data_type))
    nested: dict[str, Any] = {"properties": fields} if logical_type == "object" else {}
    if column.data_type and base_name(column.data_type) == "array":
        logical_type = "array"
        nested = {"items": {"logicalType": "object", "properties": fields} if fields else None}
    return present(
        name=column.name,
        logicalType=logical_type,
        physicalType=column.data_type,
        required=(column.is_nullable is False and not column.parts[1:]) or None,
        **_shown(rows[column.path]),
        **nested,
        quality=checks.get(column.path),
    )


def _team(row: Exported) -> dict[str, Any]:
    _, entered, reported = row
    assert reported
    names = [*(name for name, is_in in entered.owners.items() if is_in), *reported.owners]
    owners = sorted(filter(None, map(cells.stated_owner, names)), key=str)
    team = owners.pop(0).name if owners and owners[0].kind is OwnerKind.GROUP else None
    members = [
        {"username": each.name, "role": "owner" if each.kind is OwnerKind.USER else GROUP_ROLE}
        for each in owners
    ]
    return present(name=team, members=members)


def _latency(table: Table, rule: FreshnessRule) -> dict[str, Any]:
    unit = next(u for u in ("d", "h", "min", "s") if not rule.max_age_seconds % SECONDS[u])
    return {
        "property": "latency",
        "value": rule.max_age_seconds // SECONDS[unit],
        "unit": unit,
        "element": f"{table.name}.{rule.column}",
        "description": rule.name,
    }
