"""Lakegraph's own YAML: the vocabulary, and entities with their edges and quality rules."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field

from lakegraph.exchange import cells
from lakegraph.exchange.formats.collecting import Collector
from lakegraph.exchange.formats.documents import Entry, Strict, Texts, dump, entries_under, present
from lakegraph.exchange.formats.exported import Exported, Writer
from lakegraph.exchange.formats.rules import RuleEntry, rule_entry
from lakegraph.exchange.formats.sheet import clear_fields
from lakegraph.model.annotations import Owner
from lakegraph.model.bulk_edits import (
    CLEAR,
    Certified,
    DefinitionEdit,
    EntityEdit,
    QualityEdit,
    additions_and_removals,
)
from lakegraph.model.contracts import ContractPromise
from lakegraph.model.entities import Column
from lakegraph.model.errors import BadInput
from lakegraph.model.vocabulary import (
    Definition,
    Domain,
    GlossaryTerm,
    PropertyDefinition,
    PropertyType,
    Stewarded,
    Vocabulary,
)
from lakegraph.sources.problems import Malformed


class _Definition(Strict):
    name: str
    description: str | None = None


class _Domain(_Definition):
    parent: str | None = None
    stewards: Texts = Field(default_factory=list)


class _Term(_Domain):
    synonyms: Texts = Field(default_factory=list)
    related: Texts = Field(default_factory=list, alias="relatedTerms")


class _Property(_Definition):
    type: str = PropertyType.TEXT
    is_multiple: bool = Field(False, alias="multiple")
    allowed_values: Texts = Field(default_factory=list)


class _Promise(Strict):
    id: str
    name: str | None = None
    version: str
    data_type: str | None = None


class _Quality(Strict):
    enabled: bool | None = None
    schedule: str | None = None
    rules: list[RuleEntry] = Field(default_factory=list)


class _Entity(Strict):
    name: str
    description: str | None = None
    tags: Texts = Field(default_factory=list)
    remove_tags: Texts = Field(default_factory=list)
    owners: Texts = Field(default_factory=list)
    remove_owners: Texts = Field(default_factory=list)
    terms: Texts = Field(default_factory=list)
    remove_terms: Texts = Field(default_factory=list)
    domain: str | None = None
    properties: dict[str, Texts] = Field(default_factory=dict)
    certified: bool | None = None
    certification_note: str | None = None
    contracts: list[_Promise] = Field(default_factory=list)
    upstreams: Texts = Field(default_factory=list)
    remove_upstreams: Texts = Field(default_factory=list)
    quality: _Quality | None = None
    clear: Texts = Field(default_factory=list)
    # What engines and sources say. It is not read back.
    source: Any = None


_SECTIONS: dict[str, tuple[type[Definition], type[_Definition]]] = {
    "glossary": (GlossaryTerm, _Term),
    "domains": (Domain, _Domain),
    "properties": (PropertyDefinition, _Property),
}
ENTITIES = "entities"


def read_document(collector: Collector, document: Entry) -> None:
    if unknown := document.keys() - {*_SECTIONS, ENTITIES}:
        known = ", ".join([*_SECTIONS, ENTITIES])
        raise Malformed(document.line, f"`{min(unknown)[:100]}` is not one of {known}.")
    for key, (type_, shape) in _SECTIONS.items():
        for entry in entries_under(document, key):
            with collector.reporting(entry.line):
                details = shape.model_validate(entry).model_dump(exclude_unset=True)
                name, place = details.pop("name"), collector.place(entry.line)
                collector.add(DefinitionEdit(place, type_, name, _typed(details)))
    for entry in entries_under(document, ENTITIES):
        with collector.reporting(entry.line):
            collector.add(_entity_edit(collector, entry.line, _Entity.model_validate(entry)))


def _typed(details: dict[str, Any]) -> dict[str, Any]:
    if "stewards" in details:
        details["stewards"] = list(map(_steward, details["stewards"]))
    if "type" in details:
        if details["type"].upper() not in PropertyType.__members__:
            raise BadInput(f"`type` must be one of {', '.join(PropertyType)}.")
        details["type"] = PropertyType(details["type"].upper())
    return details


def _steward(text: str) -> Owner:
    if owner := cells.stated_owner(text):
        return owner
    raise BadInput(f"Write the steward {text[:200]!r} as user:NAME or group:NAME.")


def _entity_edit(collector: Collector, line: int, given: _Entity) -> EntityEdit:
    edit = collector.new_edit(line, collector.name(given.name.strip()))
    edit.description, edit.domain = given.description, given.domain or None
    edit.tags = additions_and_removals(given.tags, given.remove_tags)
    edit.owners = additions_and_removals(given.owners, given.remove_owners)
    edit.terms = additions_and_removals(given.terms, given.remove_terms)
    edit.upstreams = additions_and_removals(given.upstreams, given.remove_upstreams)
    edit.properties = {**given.properties}
    if given.certified is not None or given.certification_note:
        is_removed = given.certified is False
        edit.certification = CLEAR if is_removed else Certified(given.certification_note)
    for each in given.contracts:
        edit.contracts[each.id] = ContractPromise(each.id, each.name, each.version, each.data_type)
    if quality := given.quality:
        rules = [rule.to_model() for rule in quality.rules]
        edit.quality = QualityEdit(rules, quality.enabled, quality.schedule)
    clear_fields(edit, given.clear)
    return edit


class YamlWriter(Writer):
    def start(self) -> bytes:
        vocabulary, keys = self._vocabulary, list(self._vocabulary.definitions)
        sections = present(
            **{
                key: [_definition_entry(vocabulary, each) for each in vocabulary.of(type_, keys)]
                for key, (type_, _) in _SECTIONS.items()
            }
        )
        return (dump(sections) if sections else b"") + f"{ENTITIES}:\n".encode()

    def write(self, rows: Sequence[Exported]) -> bytes:
        entries = [each for each in map(_entity_entry, rows) if self._has_all or len(each) > 1]
        # A text that ends in blank lines makes the dumper close the document, which is not over.
        return (
            dump(entries).removesuffix(b"\n...\n").removesuffix(b"\n") + b"\n" if entries else b""
        )


def _definition_entry(vocabulary: Vocabulary, definition: Definition) -> dict[str, Any]:
    entry = present(name=definition.name, description=definition.description)
    if isinstance(definition, Stewarded):
        parent = vocabulary.parent_of(definition)
        stewards = list(map(cells.owner_text, definition.stewards))
        entry |= present(parent=parent and parent.name, stewards=stewards)
    if isinstance(definition, GlossaryTerm):
        related = [each.name for each in vocabulary.related_to(definition)]
        entry |= present(synonyms=list(definition.synonyms), relatedTerms=related)
    if isinstance(definition, PropertyDefinition):
        entry |= present(
            type=definition.type.value,
            multiple=definition.is_multiple or None,
            allowedValues=list(definition.allowed_values),
        )
    return entry


def _entity_entry(row: Exported) -> dict[str, Any]:
    def listed(members: Mapping[str, bool], is_in: bool = True) -> list[str]:
        return [name for name in members if members[name] is is_in]

    def by_name(properties: Mapping[str, Sequence[str]]) -> dict[str, Any]:
        return {name: list(its) if its[1:] else its[0] for name, its in properties.items()}

    entity, edit, reported = row
    certified = edit.certification if isinstance(edit.certification, Certified) else None
    return present(
        name=str(edit.target),
        description=edit.description,
        tags=listed(edit.tags),
        removeTags=listed(edit.tags, False),
        owners=listed(edit.owners),
        removeOwners=listed(edit.owners, False),
        terms=listed(edit.terms),
        domain=edit.domain,
        properties=by_name(edit.properties),
        certified=certified and True,
        certificationNote=certified and certified.note,
        contracts=[
            present(id=it.contract_id, name=it.name, version=it.version, dataType=it.data_type)
            for it in filter(None, edit.contracts.values())
        ],
        upstreams=listed(edit.upstreams),
        quality=edit.quality
        and present(
            enabled=edit.quality.enabled,
            schedule=edit.quality.schedule,
            rules=list(map(rule_entry, edit.quality.rules)),
        ),
        source=reported
        and present(
            type=entity.data_type if isinstance(entity, Column) else entity.kind.lower(),
            description=reported.description,
            tags=list(reported.tags),
            owners=list(reported.owners),
            properties=by_name(reported.properties),
        ),
    )
