"""Reads descriptions, tags and owners, and edits descriptions and owners."""

from collections.abc import Sequence

from lakegraph.access.access import Access
from lakegraph.annotations.editor import Editor
from lakegraph.annotations.edits import Edit
from lakegraph.annotations.reading import AnnotationReader
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.annotations import Attribute, Owner, Tag
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Column, Entity, Table
from lakegraph.model.errors import Outcome
from lakegraph.model.expected import Expected
from lakegraph.model.limits import Limits
from lakegraph.model.ref import Ref
from lakegraph.store.annotations import Annotation, description_of, members
from lakegraph.store.store import Store
from lakegraph.store.transaction import Transaction


class AnnotationService:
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
        self._notes = AnnotationReader(store, access)

    async def descriptions(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[str | None]]:
        return await self._notes.read(caller, entities, Attribute.DESCRIPTION, _description)

    async def tags(self, caller: Caller, entities: Sequence[Entity]) -> list[Outcome[list[Tag]]]:
        return await self._notes.read(
            caller, entities, Attribute.TAGS, lambda _, notes: list(map(Tag, members(notes)))
        )

    async def owners(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[list[Owner]]]:
        return await self._notes.read(
            caller,
            entities,
            Attribute.OWNERS,
            lambda _, notes: list(map(Owner.parse, members(notes))),
        )

    async def rejected_owners(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[list[Owner]]]:
        return await self._notes.read(
            caller,
            entities,
            Attribute.SUGGESTED_OWNERS,
            lambda _, notes: list(map(Owner.parse, sorted(_rejected(notes)))),
        )

    async def set_description(
        self, caller: Caller, ref: Ref, text: str | None, expected: Expected | None
    ) -> Entity:
        """Set a description.

        A `text` of None removes the edit, so the source's text shows again.
        """
        entity = await self._access.to_change(caller, ref, Capability.EDIT_DESCRIPTION)
        self._limits.check("description_characters", len(text or ""), "The description's length")
        # A source treats a blank edit as no edit.
        kept = text if text and text.strip() else None

        def here(edit: Edit) -> None:
            edit.require(expected, _description(entity, edit.notes), text)
            reported = [note for note in edit.notes if not note.is_edit]
            if not edit.held:
                unedited = _description(entity, reported)
                return edit.replace(text, lambda value: unedited if value is None else value)
            edit.mirror({"edited": kept})
            edit.clear()
            before = _description(entity, edit.notes)
            if before != (after := _description(entity, edit.beside(Attribute.DESCRIPTION).notes)):
                edit.log(before, after)
            return None

        await self._editor.apply(
            caller, entity, Attribute.DESCRIPTION, lambda to, it: to.describe(it, kept), here
        )
        return entity

    async def change_owners(
        self, caller: Caller, ref: Ref, owners: Sequence[Owner], *, add: bool
    ) -> Entity:
        entity = await self._access.to_change(caller, ref, Capability.EDIT_OWNERS)
        wanted = dict.fromkeys(Owner.checked(owners, "owners"), add)

        def here(edit: Edit) -> None:
            asked = dict.fromkeys(map(str, wanted), add)
            edit.change_members(asked, self._limits)
            if edit.held and not add and (gone := asked.keys() & members(edit.notes)):
                # A source does not remember a removal, so these owners would be suggested again.
                edit.beside(Attribute.SUGGESTED_OWNERS).merge(dict.fromkeys(sorted(gone), False))

        await self._editor.apply(
            caller, entity, Attribute.OWNERS, lambda to, it: to.own(it, wanted), here
        )
        return entity

    async def reject_owners(
        self, caller: Caller, ref: Ref, owners: Sequence[Owner], *, undo: bool = False
    ) -> Entity:
        """Stop anything from suggesting these owners for the entity, until that is undone."""
        entity = await self._access.to_change(caller, ref, Capability.EDIT_OWNERS)
        self._limits.check("owners", len(owners), "The number of owners")
        names = set(map(str, Owner.checked(owners, "owners")))

        def write(tx: Transaction) -> None:
            edit = Edit(tx, self._entity_resolver, caller, entity, Attribute.SUGGESTED_OWNERS)
            before = _rejected(edit.notes)
            if undo and names & before:
                edit.withdraw(lambda name, _: name in names)
                edit.log(sorted(before), sorted(before - names))
            elif not undo and not names <= before:
                self._limits.check("owners", len(before | names), "The number of rejected owners")
                edit.merge(dict.fromkeys(sorted(names), False))
                edit.log(sorted(before), sorted(before | names))

        await self._store.write(write)
        return entity


def _rejected(suggestions: Sequence[Annotation]) -> set[str]:
    return {name for note in suggestions if note.is_edit for name in note.value}


def _description(entity: Entity | None, notes: Sequence[Annotation]) -> str | None:
    return description_of(entity.comment if isinstance(entity, Table | Column) else None, notes)
