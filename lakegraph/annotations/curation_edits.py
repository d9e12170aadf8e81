"""Edits an entity's business metadata."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from lakegraph.access.access import Access
from lakegraph.annotations.editor import Editor
from lakegraph.annotations.edits import Edit
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.annotations import Attribute
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Entity
from lakegraph.model.errors import BadInput, Conflict
from lakegraph.model.expected import Expected, require_as_expected
from lakegraph.model.limits import Limits
from lakegraph.model.ref import Ref
from lakegraph.model.vocabulary import Domain, GlossaryTerm, PropertyDefinition, Vocabulary
from lakegraph.sources.write_back import Authority, Subject
from lakegraph.store.annotations import edit_in_force, property_values
from lakegraph.store.holders import notes_upwards
from lakegraph.store.store import Store
from lakegraph.store.transaction import Transaction
from lakegraph.store.vocabulary import (
    keys_defined_by,
    nearest_domain,
    read_vocabulary,
    vocabulary_of,
)


class CurationEdits:
    """Edits terms, domains, properties, certifications, deprecations and confirmations.

    Definitions are read inside each write, so that none can be removed while it runs.
    """

    def __init__(
        self,
        store: Store,
        access: Access,
        entity_resolver: EntityResolver,
        editor: Editor,
        limits: Limits,
    ) -> None:
        self._store = store
        self._access = access
        self._entity_resolver = entity_resolver
        self._editor = editor
        self._limits = limits

    async def change_terms(
        self, caller: Caller, ref: Ref, names: Sequence[str], *, add: bool
    ) -> Entity:
        entity = await self._access.to_change(caller, ref, Capability.EDIT_METADATA)
        self._limits.check("terms", len(names), "The number of terms")

        def write(tx: Transaction) -> None:
            vocabulary = read_vocabulary(tx.db, caller.workspace)
            asked = {
                vocabulary.named(GlossaryTerm, name, ["input", "terms", index]).key: add
                for index, name in enumerate(names)
            }
            Edit(tx, self._entity_resolver, caller, entity, Attribute.TERMS).change_members(
                asked,
                self._limits,
                lambda keys: [t.name for t in vocabulary.of(GlossaryTerm, keys)],
            )

        await self._store.write(write)
        return entity

    async def set_domain(
        self, caller: Caller, ref: Ref, name: str | None, expected: Expected | None
    ) -> Entity:
        entity = await self._access.to_change(caller, ref, Capability.EDIT_METADATA)
        chains = await notes_upwards(self._store, caller.workspace, Attribute.DOMAIN, [entity])

        def write(tx: Transaction) -> None:
            vocabulary = read_vocabulary(tx.db, caller.workspace)
            domain = None if name is None else vocabulary.named(Domain, name, ["input", "domain"])
            edit = Edit(tx, self._entity_resolver, caller, entity, Attribute.DOMAIN)
            shown = nearest_domain(vocabulary, [edit.notes, *chains[entity][1:]])
            require_as_expected(
                expected, shown and shown.name, name, key=lambda it: it and it.casefold()
            )
            edit.replace(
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
        entity = await self._access.to_change(caller, ref, Capability.EDIT_METADATA)
        self._limits.check("properties", len(given), "The number of properties")

        known = await vocabulary_of(self._store, caller.workspace)
        wanted = self._checked_properties(known, given)
        source = self._editor.authority_of(caller.workspace)
        theirs = await self._store.read(keys_defined_by, caller.workspace, source) if source else ()
        held = [
            (d, wanted[d.key]) for d in known.of(PropertyDefinition, [*wanted]) if d.key in theirs
        ]

        def there(authority: Authority, subject: Subject) -> str | None:
            return authority.set_properties(subject, held) if held else None

        def here(edit: Edit) -> None:
            vocabulary = read_vocabulary(edit.tx.db, caller.workspace)
            asked = self._checked_properties(vocabulary, given)
            before = property_values(edit.notes)
            for seen, (key, values) in zip(expected, asked.items(), strict=True):
                edit.require(seen, before.get(key, []), values)
            if changed := {k: values for k, values in asked.items() if values != before.get(k, [])}:
                states = [_by_name(vocabulary, each) for each in (before, before | changed)]
                if len(states[1]) > len(states[0]):
                    self._limits.check("properties", len(states[1]), "The number of properties")
                edit.log(*states)
            edit.assign(wanted | asked if edit.held else changed, [each.key for each, _ in held])

        await self._editor.apply(caller, entity, Attribute.PROPERTIES, there, here)
        return entity

    async def certify(
        self,
        caller: Caller,
        ref: Ref,
        note: str | None,
        expected: Expected | None,
        *,
        is_certified: bool,
    ) -> Entity:
        entity = await self._access.to_change(caller, ref, Capability.CERTIFY)
        value = self._signed(caller, note) if is_certified else None
        await self._store.write(
            self._replace, caller, entity, Attribute.CERTIFICATION, value, expected
        )
        return entity

    async def deprecate(
        self,
        caller: Caller,
        ref: Ref,
        note: str | None,
        replacement: Ref | None,
        removal_at: datetime | None,
        expected: Expected | None,
    ) -> Entity:
        entity = await self._access.to_change(caller, ref, Capability.EDIT_METADATA)
        at = ("input", "replacement")
        other = replacement and await self._access.lookup.require(caller, replacement, at)
        if other and other.urn == entity.urn:
            raise BadInput("Nothing can be its own replacement.", at)
        value = self._signed(caller, note) | {
            "replacement": other and other.urn,
            "removalAt": removal_at and removal_at.isoformat(),
        }
        await self._store.write(
            self._replace, caller, entity, Attribute.DEPRECATION, value, expected
        )
        return entity

    async def undeprecate(self, caller: Caller, ref: Ref, expected: Expected | None) -> Entity:
        entity = await self._access.to_change(caller, ref, Capability.EDIT_METADATA)
        await self._store.write(
            self._replace, caller, entity, Attribute.DEPRECATION, None, expected
        )
        return entity

    async def confirm(self, caller: Caller, ref: Ref) -> Entity:
        entity = await self._access.to_change(caller, ref, Capability.EDIT_METADATA)
        if not (await self._access.capabilities.nearest_owners(caller, [entity]))[entity]:
            raise Conflict("It has no owner to confirm. Add one first.")

        def write(tx: Transaction) -> None:
            value = {"actor": caller.username, "at": tx.now.isoformat()}
            self._replace(tx, caller, entity, Attribute.CONFIRMATION, value)

        await self._store.write(write)
        return entity

    def _replace(
        self,
        tx: Transaction,
        caller: Caller,
        entity: Entity,
        attribute: Attribute,
        value: Any,
        expected: Expected | None = None,
    ) -> None:
        """Replace a single-valued annotation. `expected` is the time of the current value."""
        edit = Edit(tx, self._entity_resolver, caller, entity, attribute)
        current = edit_in_force(edit.notes)
        if value != (current and current.value):
            edit.require(expected, current and current.observed_at)
        edit.replace(value)

    def _signed(self, caller: Caller, note: str | None) -> dict[str, Any]:
        self._limits.check("description_characters", len(note or ""), "The note's length")
        return {"actor": caller.username, "note": note}

    def _checked_properties(
        self, vocabulary: Vocabulary, given: Sequence[tuple[str, Sequence[str]]]
    ) -> dict[str, list[str]]:
        checked: dict[str, list[str]] = {}
        for index, (name, values) in enumerate(given):
            at = ("input", "properties", index)
            defined = vocabulary.named(PropertyDefinition, name, [*at, "name"])
            if defined.key in checked:
                raise BadInput(f"{defined.name!r} is given twice.", [*at, "name"])
            self._limits.check("values", len(values), "The number of values")
            checked[defined.key] = defined.checked(values, [*at, "values"])
        return checked


def _by_name(vocabulary: Vocabulary, values: dict[str, list[str]]) -> dict[str, list[str]]:
    defined = vocabulary.of(PropertyDefinition, list(values))
    return {each.name: values[each.key] for each in defined if values[each.key]}
