"""Applies each kind of edit to the DataHub aspect that holds it, leaving the rest unchanged.

A value is added only to the subject's home, the one entity that takes its edits. On other entities,
only values that would contradict the edit are changed.
"""

from collections.abc import Mapping, Sequence

from lakegraph.model.annotations import Owner
from lakegraph.model.errors import BadInput
from lakegraph.model.vocabulary import PropertyDefinition, PropertyType
from lakegraph.sources import loose
from lakegraph.sources.datahub.drafts import Value
from lakegraph.sources.datahub.gms import Gms
from lakegraph.sources.datahub.notes import owner_in
from lakegraph.sources.datahub.references import Tags, owner_urn
from lakegraph.sources.datahub.urns import simple_urn


def describe(holder: Value, text: str | None, *, is_home: bool) -> None:
    if text is None:
        holder.pop("description", None)
    elif is_home or loose.text(holder.get("description")):
        holder["description"] = text


def retag(aspect: Value, wanted: Mapping[str, bool], tags: Tags, *, is_home: bool) -> None:
    for name, is_wanted in wanted.items():
        entries = loose.mappings(aspect.get("tags"))
        present = tags.called(name, [entry["tag"] for entry in entries])
        if present and not is_wanted:
            aspect["tags"] = [entry for entry in entries if entry["tag"] not in present]
        elif is_wanted and is_home and not present:
            aspect["tags"] = [*entries, {"tag": tags.urn_of(name)}]


def reassign(aspect: Value, wanted: Mapping[Owner, bool], gms: Gms, *, is_home: bool) -> None:
    for owner, is_wanted in wanted.items():
        entries = loose.mappings(aspect.get("owners"))
        others = [entry for entry in entries if owner_in(entry) != owner]
        if others != entries and not is_wanted:
            aspect["owners"] = others
        elif is_wanted and is_home and others == entries:
            added = {"owner": owner_urn(gms, owner), "type": "TECHNICAL_OWNER"}
            aspect["owners"] = [*entries, added]


def assign(aspect: Value, wanted: Mapping[str, list[Value]], *, is_home: bool) -> None:
    """Set structured properties in an aspect. `wanted` is the result of `assignments`."""
    for urn, values in wanted.items():
        entries = loose.mappings(aspect.get("properties"))
        present = [entry.get("values") for entry in entries if entry.get("propertyUrn") == urn]
        if present != [values] and (present or (values and is_home)):
            others = [entry for entry in entries if entry.get("propertyUrn") != urn]
            added = [{"propertyUrn": urn, "values": values}] if values else []
            aspect["properties"] = others + added


def assignments(
    wanted: Sequence[tuple[PropertyDefinition, Sequence[str]]],
) -> dict[str, list[Value]]:
    return {
        simple_urn("structuredProperty", defined.key): [_typed(defined, text) for text in texts]
        for defined, texts in wanted
    }


def _typed(defined: PropertyDefinition, text: str) -> Value:
    if defined.type is not PropertyType.NUMBER:
        return {"string": text}
    if defined.spell(str(float(text)), ()) != text:
        message = f"DataHub would round {text[:40]!r}, since it keeps {defined.name!r} as a double."
        raise BadInput(message, ["input", "properties"])
    return {"double": float(text)}
