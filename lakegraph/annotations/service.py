"""Reads and edits descriptions, tags and owners."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from lakegraph.access.access import Access
from lakegraph.annotations.edits import Edit
from lakegraph.identity.derivation import Derivation
from lakegraph.model.annotations import Attribute, Owner, Tag
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Column, Entity, Table
from lakegraph.model.errors import LakegraphError, Outcome
from lakegraph.model.labels import label
from lakegraph.model.limits import Limits
from lakegraph.model.ref import Ref
from lakegraph.store.annotations import NOTES, Note, Subject, members
from lakegraph.store.store import Store
from lakegraph.store.transaction import Transaction

T = TypeVar("T")


class AnnotationService:
    def __init__(
        self, store: Store, access: Access, derivation: Derivation, limits: Limits
    ) -> None:
        self._store = store
        self._access = access
        self._derivation = derivation
        self._limits = limits

    async def descriptions(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[str | None]]:
        return await self._read(caller, entities, Attribute.DESCRIPTION, _description)

    async def tags(self, caller: Caller, entities: Sequence[Entity]) -> list[Outcome[list[Tag]]]:
        return await self._read(
            caller, entities, Attribute.TAGS, lambda _, notes: list(map(Tag, members(notes)))
        )

    async def owners(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[list[Owner]]]:
        return await self._read(
            caller,
            entities,
            Attribute.OWNERS,
            lambda _, notes: list(map(Owner.parse, members(notes))),
        )

    async def set_description(self, caller: Caller, ref: Ref, text: str | None) -> Entity:
        """None removes the edit, and the source's text shows again."""
        entity = await self._access.to_change(caller, ref, Capability.EDIT_DESCRIPTION)
        self._limits.check("description_characters", len(text or ""), "The description's length")

        def write(tx: Transaction) -> None:
            edit = Edit(tx, self._derivation, caller, entity, Attribute.DESCRIPTION)
            edited = [note for note in edit.notes if note.is_edit]
            if text == (edited[-1].value if edited else None):
                return
            if text is None:
                edit.withdraw(edited)
            else:
                edit.write(text)
            unedited = _description(entity, [note for note in edit.notes if not note.is_edit])
            edit.log(_description(entity, edit.notes), unedited if text is None else text)

        await self._store.write(write)
        return entity

    async def change_tags(
        self, caller: Caller, ref: Ref, tags: Sequence[str], *, add: bool
    ) -> Entity:
        entity = await self._access.to_change(caller, ref, Capability.EDIT_TAGS)
        names = [label(tag, ["input", "tags", index]) for index, tag in enumerate(tags)]
        await self._store.write(
            self._change_members, caller, entity, Attribute.TAGS, dict.fromkeys(names, add)
        )
        return entity

    async def change_owners(
        self, caller: Caller, ref: Ref, owners: Sequence[Owner], *, add: bool
    ) -> Entity:
        entity = await self._access.to_change(caller, ref, Capability.EDIT_OWNERS)
        names = [
            str(Owner(owner.kind, label(owner.name, ["input", "owners", index, "name"])))
            for index, owner in enumerate(owners)
        ]
        await self._store.write(
            self._change_members, caller, entity, Attribute.OWNERS, dict.fromkeys(names, add)
        )
        return entity

    def _change_members(
        self,
        tx: Transaction,
        caller: Caller,
        entity: Entity,
        attribute: Attribute,
        asked: Mapping[str, bool],
    ) -> None:
        edit = Edit(tx, self._derivation, caller, entity, attribute)
        before = set(members(edit.notes))
        changed = {item: wanted for item, wanted in asked.items() if wanted != (item in before)}
        if not changed:
            return
        after = before.symmetric_difference(changed)
        if len(after) > len(before):
            self._limits.check(attribute, len(after), f"The number of {attribute}")
        for note in edit.others:
            edit.amend(
                note, {item: state for item, state in note.value.items() if item not in changed}
            )
        edit.write({**(edit.own.value if edit.own else {}), **changed})
        edit.log(sorted(before), sorted(after))

    async def _read(
        self,
        caller: Caller,
        entities: Sequence[Entity],
        attribute: Attribute,
        present: Callable[[Entity | None, Sequence[Note]], T],
    ) -> list[Outcome[T]]:
        real = await self._access.real(caller, entities)
        wholes = [each.dataset if isinstance(each, Column) else each for each in real]
        urns = {w: w.urn for w in set(wholes) if w and not isinstance(w, LakegraphError)}
        stored = await self._store.cached(NOTES, urns.values())
        notes: dict[object, Mapping[str, Sequence[Note]] | None] = {
            whole: stored[urn].get((caller.workspace, attribute)) for whole, urn in urns.items()
        }
        return [
            each
            if isinstance(each, LakegraphError)
            else present(each, by_path.get(Subject.of(each).column_path, ()))
            if each and (by_path := notes[whole])
            else present(each, ())
            for each, whole in zip(real, wholes, strict=True)
        ]


def _description(entity: Entity | None, notes: Sequence[Note]) -> str | None:
    """A person's edit, else the engine's comment, else what a source said last."""
    if notes and notes[-1].is_edit:
        return str(notes[-1].value)
    comment = entity.comment if isinstance(entity, Table | Column) else None
    return comment or next((note.value for note in reversed(notes) if note.value), None)
