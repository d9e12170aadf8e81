"""Reads the `schemaField` entities, which hold columns' owners and structured properties."""

from collections.abc import Iterable

from lakegraph.sources.datahub.columns import Columns
from lakegraph.sources.datahub.entities import OF_FIELDS, Entities, Entity
from lakegraph.sources.datahub.gms import Gms, Stored
from lakegraph.sources.datahub.urns import field_in, field_urn, is_too_long


def read_all_fields(gms: Gms, entities: Entities, recent: Iterable[str]) -> None:
    """Read every `schemaField` entity. `recent` ones are fetched by URN, as a listing can lag."""
    # Most have neither aspect. Asking for the key aspect too keeps the pages from being empty.
    _attach(entities, gms.scroll("schemaField", ["schemaFieldKey", *OF_FIELDS]))
    _attach(entities, gms.batch_get("schemaField", sorted(recent), OF_FIELDS))


def read_fields_of(gms: Gms, entities: Entities) -> None:
    urns = (field_urn(urn, path) for urn in entities for path in Columns(entities[urn]).field_paths)
    asked = (urn for urn in urns if not is_too_long(urn))
    _attach(entities, gms.batch_get("schemaField", asked, OF_FIELDS))


def _attach(entities: Entities, fields: Iterable[Stored]) -> None:
    for urn, aspects in fields:
        names = aspects.keys() & OF_FIELDS
        if names and (held := field_in(urn)) and (dataset := entities.get(held[0].text)):
            field = dataset.fields[held[1]] = Entity(dataset.urn, dataset.part)
            for name in names:
                field.put(name, aspects[name].value)
