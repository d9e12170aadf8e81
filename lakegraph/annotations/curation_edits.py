"""Edits an entity's business metadata."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from lakegraph.access.access import Access
from lakegraph.annotations.editor import Editor
from lakegraph.annotations.metadata_edits import (
    ChangeTerms,
    SetDomain,
    SetProperties,
    SetRecord,
    checked_properties,
)
from lakegraph.model.annotations import Attribute, Expected, Record
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Entity
from lakegraph.model.errors import BadInput, Conflict
from lakegraph.model.limits import Limits
from lakegraph.model.urn import Ref
from lakegraph.model.vocabulary import PropertyDefinition
from lakegraph.store.annotations import (
    keys_defined_by,
    read_with_ancestors,
    vocabulary_of,
)
from lakegraph.store.store import Store


class CurationEdits:
    """Edits terms, domains, properties, certifications, deprecations and confirmations."""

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
        edit = ChangeTerms([(name, add) for name in names], self._limits)
        await self._editor.apply(caller, entity, edit)
        return entity

    async def set_domain(
        self, caller: Caller, ref: Ref, name: str | None, expected: Expected | None
    ) -> Entity:
        entity = await self._access.authorize_change(caller, ref, Capability.EDIT_METADATA)
        chains = await read_with_ancestors(
            self._store, caller.workspace, Attribute.DOMAIN, [entity]
        )
        await self._editor.apply(caller, entity, SetDomain(name, expected, chains[entity][1:]))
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
        checked_properties(vocabulary, given, self._limits)
        edit = SetProperties(given, expected, await self.shared_properties(caller), self._limits)
        await self._editor.apply(caller, entity, edit)
        return entity

    async def shared_properties(self, caller: Caller) -> list[PropertyDefinition]:
        """Return the properties that the workspace's write-back source defined."""
        if not (source := self._editor.write_back_source(caller.workspace)):
            return []
        keys = await self._store.read(keys_defined_by, caller.workspace, source)
        return (await vocabulary_of(self._store, caller.workspace)).of(PropertyDefinition, [*keys])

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
        await self._editor.apply(caller, entity, SetRecord(attribute, value, expected))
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
        entity = await self._access.authorize_change(caller, ref, Capability.EDIT_METADATA)
        at = ("input", "replacement")
        other = replacement and await self._access.lookup.require(caller, replacement, at)
        if other and other.urn == entity.urn:
            raise BadInput("Nothing can be its own replacement.", at)
        value = self._with_actor(caller, {"note": note}) | {
            "replacement": other and other.urn,
            "removalAt": removal_at and removal_at.isoformat(),
        }
        await self._editor.apply(caller, entity, SetRecord(Attribute.DEPRECATION, value, expected))
        return entity

    async def undeprecate(self, caller: Caller, ref: Ref, expected: Expected | None) -> Entity:
        entity = await self._access.authorize_change(caller, ref, Capability.EDIT_METADATA)
        await self._editor.apply(caller, entity, SetRecord(Attribute.DEPRECATION, None, expected))
        return entity

    async def confirm(self, caller: Caller, ref: Ref) -> Entity:
        entity = await self._access.authorize_change(caller, ref, Capability.EDIT_METADATA)
        if not (await self._access.capabilities.nearest_owners(caller, [entity]))[entity]:
            raise Conflict("It has no owner to confirm. Add one first.")
        value = {"actor": caller.username, "at": datetime.now(UTC).isoformat()}
        await self._editor.apply(caller, entity, SetRecord(Attribute.CONFIRMATION, value))
        return entity

    def _with_actor(self, caller: Caller, fields: Mapping[str, Any]) -> dict[str, Any]:
        for name, value in fields.items():
            length = len(str(value or ""))
            self._limits.check("description_characters", length, f"The {name}'s length")
        return {"actor": caller.username, **fields}
