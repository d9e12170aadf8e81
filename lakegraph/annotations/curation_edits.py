"""Edits an entity's business metadata."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lakegraph.access.access import Access
from lakegraph.annotations.editor import Editor
from lakegraph.annotations.writer import AnnotationWriter
from lakegraph.model.annotations import Attribute, Expected, Record, require_as_expected
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Entity
from lakegraph.model.errors import BadInput, Conflict
from lakegraph.model.limits import Limits
from lakegraph.model.urn import Ref
from lakegraph.model.vocabulary import Domain, GlossaryTerm, PropertyDefinition, Vocabulary
from lakegraph.sources.write_back import Subject, WriteBackClient
from lakegraph.store.annotations import (
    current_edit,
    keys_defined_by,
    nearest_domain,
    property_values,
    read_vocabulary,
    read_with_ancestors,
    vocabulary_of,
)
from lakegraph.store.store import Store
from lakegraph.store.transaction import Transaction


class CurationEdits:
    """Edits terms, domains, properties, certifications, deprecations and confirmations.

    Definitions are read inside each write, so that none can be removed while it runs.
    """

    def __init__(self, store: Store, access: Access, editor: Editor, limits: Limits) -> None:
        self._store = store
        self._access = access
        self._editor = editor
        self._limits = limits

    async def change_terms(
        self, caller: Caller, ref: Ref, names: Sequence[str], *, add: bool
    ) -> Entity:
        entity = await self._access.authorize_change(caller, ref, Capability.EDIT_METADATA)
        self._limits.check("terms", len(names), "The number of terms")

        def write(tx: Transaction) -> None:
            vocabulary = read_vocabulary(tx.db, caller.workspace)
            wanted = {
                vocabulary.named(GlossaryTerm, name, ["input", "terms", index]).key: add
                for index, name in enumerate(names)
            }

            def to_names(keys: Sequence[str]) -> list[str]:
                return [term.name for term in vocabulary.of(GlossaryTerm, keys)]

            writer = self._editor.writer(tx, caller, entity, Attribute.TERMS)
            writer.check_members(wanted, self._limits, to_names)
            writer.change_members(wanted, to_names)

        await self._store.write(write)
        return entity

    async def set_domain(
        self, caller: Caller, ref: Ref, name: str | None, expected: Expected | None
    ) -> Entity:
        entity = await self._access.authorize_change(caller, ref, Capability.EDIT_METADATA)
        chains = await read_with_ancestors(
            self._store, caller.workspace, Attribute.DOMAIN, [entity]
        )

        def write(tx: Transaction) -> None:
            vocabulary = read_vocabulary(tx.db, caller.workspace)
            domain = None if name is None else vocabulary.named(Domain, name, ["input", "domain"])
            writer = self._editor.writer(tx, caller, entity, Attribute.DOMAIN)
            shown = nearest_domain(vocabulary, [writer.stored, *chains[entity][1:]])
            require_as_expected(
                expected, shown and shown.name, name, key=lambda it: it and it.casefold()
            )
            writer.replace(
                domain and domain.key,
                lambda key: next((each.name for each in vocabulary.of(Domain, [key])), None),
            )

        await self._store.write(write)
        return entity

    async def set_properties(
        self,
        caller: Caller,
        ref: Ref,
        given: Sequence[tuple[str, Sequence[str]]],
        expected: Sequence[Expected | None],
    ) -> Entity:
        """Set the given properties, and leave the others as they are.

        An empty list of values clears a property. `expected` has an item for each given property.
        """
        entity = await self._access.authorize_change(caller, ref, Capability.EDIT_METADATA)
        self._limits.check("properties", len(given), "The number of properties")

        vocabulary = await vocabulary_of(self._store, caller.workspace)
        wanted = _checked_properties(vocabulary, given, self._limits)
        source = self._editor.write_back_source(caller.workspace)
        keys = await self._store.read(keys_defined_by, caller.workspace, source) if source else ()
        shared = vocabulary.of(PropertyDefinition, [key for key in wanted if key in keys])
        to_send = [(definition, wanted[definition.key]) for definition in shared]
        edit = SetProperties(given, expected, to_send, self._limits)
        await self._editor.apply(caller, entity, edit)
        return entity

    async def set_record(
        self,
        caller: Caller,
        ref: Ref,
        attribute: Attribute,
        fields: Mapping[str, Any] | None,
        expected: Expected | None,
    ) -> Entity:
        """Set an annotation whose shape is a `Record`, or remove it with None."""
        assert isinstance(attribute.shape, Record)
        entity = await self._access.authorize_change(caller, ref, attribute.shape.edit_needs)
        value = None if fields is None else self._with_actor(caller, fields)
        return await self._store.write(self._replace, caller, entity, attribute, value, expected)

    async def deprecate(
        self,
        caller: Caller,
        ref: Ref,
        note: str | None,
        replacement: Ref | None,
        removal_at: datetime | None,
        expected: Expected | None,
    ) -> Entity:
        entity = await self._access.authorize_change(caller, ref, Capability.EDIT_METADATA)
        at = ("input", "replacement")
        other = replacement and await self._access.lookup.require(caller, replacement, at)
        if other and other.urn == entity.urn:
            raise BadInput("Nothing can be its own replacement.", at)
        value = self._with_actor(caller, {"note": note}) | {
            "replacement": other and other.urn,
            "removalAt": removal_at and removal_at.isoformat(),
        }
        attribute = Attribute.DEPRECATION
        return await self._store.write(self._replace, caller, entity, attribute, value, expected)

    async def undeprecate(self, caller: Caller, ref: Ref, expected: Expected | None) -> Entity:
        entity = await self._access.authorize_change(caller, ref, Capability.EDIT_METADATA)
        attribute = Attribute.DEPRECATION
        return await self._store.write(self._replace, caller, entity, attribute, None, expected)

    async def confirm(self, caller: Caller, ref: Ref) -> Entity:
        entity = await self._access.authorize_change(caller, ref, Capability.EDIT_METADATA)
        if not (await self._access.capabilities.nearest_owners(caller, [entity]))[entity]:
            raise Conflict("It has no owner to confirm. Add one first.")

        def write(tx: Transaction) -> Entity:
            value = {"actor": caller.username, "at": tx.now.isoformat()}
            return self._replace(tx, caller, entity, Attribute.CONFIRMATION, value)

        return await self._store.write(write)

    def _replace(
        self,
        tx: Transaction,
        caller: Caller,
        entity: Entity,
        attribute: Attribute,
        value: Any,
        expected: Expected | None = None,
    ) -> Entity:
        """Replace a single-valued annotation. `expected` is the time of the current value."""
        writer = self._editor.writer(tx, caller, entity, attribute)
        current = current_edit(writer.stored)
        if value != (current and current.value):
            require_as_expected(expected, current and current.observed_at)
        writer.replace(value)
        return entity

    def _with_actor(self, caller: Caller, fields: Mapping[str, Any]) -> dict[str, Any]:
        for name, value in fields.items():
            length = len(str(value or ""))
            self._limits.check("description_characters", length, f"The {name}'s length")
        return {"actor": caller.username, **fields}


@dataclass
class SetProperties:
    """The `SharedEdit` of structured properties."""

    attribute = Attribute.PROPERTIES
    # Each property's name and values, and the values that the caller last saw.
    given: Sequence[tuple[str, Sequence[str]]]
    expected: Sequence[Expected | None]
    # Those of them that the write-back source defined.
    to_send: Sequence[tuple[PropertyDefinition, list[str]]]
    limits: Limits

    def check(self, writer: AnnotationWriter) -> None:
        vocabulary, wanted = self._read_wanted(writer)
        current = property_values(writer.stored)
        for expected, (key, values) in zip(self.expected, wanted.items(), strict=True):
            require_as_expected(expected, current.get(key, []), values)
        count = len(_by_name(vocabulary, current | wanted))
        if count > len(_by_name(vocabulary, current)):
            self.limits.check("properties", count, "The number of properties")

    def send(self, authority: WriteBackClient, subject: Subject) -> str | None:
        return authority.set_properties(subject, self.to_send) if self.to_send else None

    def save(self, writer: AnnotationWriter) -> None:
        vocabulary, wanted = self._read_wanted(writer)
        current = property_values(writer.stored)
        if changed := {k: values for k, values in wanted.items() if values != current.get(k, [])}:
            writer.log(_by_name(vocabulary, current), _by_name(vocabulary, current | changed))
        sent = {definition.key: values for definition, values in self.to_send}
        writer.assign(sent | wanted if writer.receipt else changed, sent)

    def _read_wanted(self, writer: AnnotationWriter) -> tuple[Vocabulary, dict[str, list[str]]]:
        vocabulary = read_vocabulary(writer.tx.db, writer.caller.workspace)
        return vocabulary, _checked_properties(vocabulary, self.given, self.limits)


def _checked_properties(
    vocabulary: Vocabulary, given: Sequence[tuple[str, Sequence[str]]], limits: Limits
) -> dict[str, list[str]]:
    checked: dict[str, list[str]] = {}
    for index, (name, values) in enumerate(given):
        at = ("input", "properties", index)
        defined = vocabulary.named(PropertyDefinition, name, [*at, "name"])
        if defined.key in checked:
            raise BadInput(f"{defined.name!r} is given twice.", [*at, "name"])
        limits.check("values", len(values), "The number of values")
        checked[defined.key] = defined.checked(values, [*at, "values"])
    return checked


def _by_name(vocabulary: Vocabulary, values: dict[str, list[str]]) -> dict[str, list[str]]:
    defined = vocabulary.of(PropertyDefinition, list(values))
    return {each.name: values[each.key] for each in defined if values[each.key]}
