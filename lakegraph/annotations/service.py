"""Reads any kind of annotation in batches, and edits descriptions and owners."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from lakegraph.access.access import Access
from lakegraph.annotations.editor import Editor, SharedEdit
from lakegraph.annotations.writer import AnnotationWriter
from lakegraph.model.annotations import Attribute, Expected, Members, Owner, require_as_expected
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Column, Entity, comment_of
from lakegraph.model.errors import LakegraphError, Outcome
from lakegraph.model.limits import Limits
from lakegraph.model.text import distinct_names
from lakegraph.model.urn import Ref
from lakegraph.sources.write_back import Subject, WriteBackClient
from lakegraph.store.annotation_rows import Annotation, AnnotationTarget
from lakegraph.store.annotations import (
    ANNOTATABLE_URNS,
    ENTITY_ANNOTATIONS,
    current_edit,
    description_of,
    members,
)
from lakegraph.store.store import Store
from lakegraph.store.transaction import Transaction

T = TypeVar("T")


class AnnotationReader:
    """Reads the caller's workspace's annotations of a batch of entities, through the cache."""

    def __init__(self, store: Store, access: Access) -> None:
        self._store = store
        self._access = access

    async def read(
        self,
        caller: Caller,
        entities: Sequence[Entity],
        attribute: Attribute,
        convert: Callable[[Entity | None, Sequence[Annotation]], T],
    ) -> list[Outcome[T]]:
        """Return `convert(entity, annotations)` for each. A foreign name reads as its table."""
        real = await self._access.resolve_foreign(caller, entities)
        wholes = [each.dataset if isinstance(each, Column) else each for each in real]
        urns = {w: w.urn for w in set(wholes) if w and not isinstance(w, LakegraphError)}
        stored = await self._store.cached(ENTITY_ANNOTATIONS, urns.values())
        by_whole: dict[object, Mapping[str, Sequence[Annotation]] | None] = {
            whole: stored[urn].get((caller.workspace, attribute)) for whole, urn in urns.items()
        }
        found: list[Outcome[T]] = []
        for each, whole in zip(real, wholes, strict=True):
            if isinstance(each, LakegraphError):
                found.append(each)
            elif each and (by_path := by_whole[whole]):
                found.append(convert(each, by_path.get(AnnotationTarget.of(each).column_path, ())))
            else:
                found.append(convert(each, ()))
        return found

    async def stored(
        self, caller: Caller, entities: Sequence[Entity], attribute: Attribute
    ) -> list[Outcome[Sequence[Annotation]]]:
        return await self.read(caller, entities, attribute, lambda _, stored: stored)


@dataclass
class SetDescription(SharedEdit):
    """The edit of a description. A `text` of None removes the edit."""

    attribute = Attribute.DESCRIPTION
    text: str | None
    expected: Expected | None

    def check(self, writer: AnnotationWriter) -> None:
        require_as_expected(self.expected, _description(writer.entity, writer.stored), self.text)

    def send(self, authority: WriteBackClient, subject: Subject) -> str | None:
        return authority.describe(subject, self._sent_text)

    def save(self, writer: AnnotationWriter) -> None:
        if writer.receipt:
            writer.mirror({"edited": self._sent_text})
            writer.clear()
            before = _description(writer.entity, writer.stored)
            after = _description(writer.entity, writer.for_attribute(self.attribute).stored)
            if before != after:
                writer.log(before, after)
        else:
            reported = _description(writer.entity, [a for a in writer.stored if not a.is_edit])
            writer.replace(self.text, lambda text: reported if text is None else text)

    @property
    def _sent_text(self) -> str | None:
        """A source treats a blank edit as no edit."""
        return self.text if self.text and self.text.strip() else None


@dataclass
class ChangeOwners(SharedEdit):
    """The edit that adds and removes owners."""

    attribute = Attribute.OWNERS
    # Whether each is to be an owner.
    wanted: Mapping[Owner, bool]
    limits: Limits
    # Those that count as entered by this user, even if a source has given them already.
    restated: Collection[str] = ()

    def check(self, writer: AnnotationWriter) -> None:
        writer.check_members(self._by_name, self.limits)

    def send(self, authority: WriteBackClient, subject: Subject) -> str | None:
        return authority.set_owners(subject, self.wanted)

    def save(self, writer: AnnotationWriter) -> None:
        wanted = self._by_name
        writer.change_members(wanted, restated=self.restated)
        removed = [name for name in members(writer.stored) if not wanted.get(name, True)]
        if writer.receipt and removed:
            # A source does not remember a removal, so these owners would be suggested again.
            writer.for_attribute(Attribute.SUGGESTED_OWNERS).merge(dict.fromkeys(removed, False))

    @property
    def _by_name(self) -> dict[str, bool]:
        return {str(owner): is_owner for owner, is_owner in self.wanted.items()}


class AnnotationService:
    def __init__(self, store: Store, access: Access, editor: Editor, limits: Limits) -> None:
        self._store = store
        self._access = access
        self._editor = editor
        self._limits = limits
        self._reader = AnnotationReader(store, access)
        store.preloaded[ENTITY_ANNOTATIONS] = ANNOTATABLE_URNS

    async def values(
        self, caller: Caller, entities: Sequence[Entity], attribute: Attribute
    ) -> list[Outcome[Any]]:
        """Read a kind of annotation that declares its shape."""
        shape = attribute.shape
        assert shape

        def parse(_: object, stored: Sequence[Annotation]) -> Any:
            if isinstance(shape, Members):
                names = members(stored)
                return list(
                    map(shape.parse, distinct_names(names) if shape.ignores_case else names)
                )
            edit = current_edit(stored)
            return edit and shape.type(at=edit.observed_at, **edit.value)

        return await self._reader.read(caller, entities, attribute, parse)

    async def descriptions(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[str | None]]:
        return await self._reader.read(caller, entities, Attribute.DESCRIPTION, _description)

    async def rejected_owners(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[list[Owner]]]:
        return await self._reader.read(
            caller,
            entities,
            Attribute.SUGGESTED_OWNERS,
            lambda _, stored: list(map(Owner.parse, sorted(_rejected(stored)))),
        )

    async def set_description(
        self, caller: Caller, ref: Ref, text: str | None, expected: Expected | None
    ) -> Entity:
        """Set a description. A `text` of None removes the edit, so the source's text shows."""
        entity = await self._access.authorize_change(caller, ref, Capability.EDIT_DESCRIPTION)
        self._limits.check("description_characters", len(text or ""), "The description's length")
        await self._editor.apply(caller, entity, SetDescription(text, expected))
        return entity

    async def change_owners(
        self, caller: Caller, ref: Ref, owners: Sequence[Owner], *, add: bool
    ) -> Entity:
        entity = await self._access.authorize_change(caller, ref, Capability.EDIT_OWNERS)
        edit = ChangeOwners(dict.fromkeys(Owner.checked(owners, "owners"), add), self._limits)
        await self._editor.apply(caller, entity, edit)
        return entity

    async def reject_owners(
        self, caller: Caller, ref: Ref, owners: Sequence[Owner], *, undo: bool = False
    ) -> Entity:
        """Stop anything from suggesting these owners for the entity, until that is undone."""
        entity = await self._access.authorize_change(caller, ref, Capability.EDIT_OWNERS)
        self._limits.check("owners", len(owners), "The number of owners")
        names = set(map(str, Owner.checked(owners, "owners")))

        def write(tx: Transaction) -> None:
            writer = self._editor.writer(tx, caller, entity, Attribute.SUGGESTED_OWNERS)
            before = _rejected(writer.stored)
            if undo and names & before:
                writer.remove_keys(lambda _, name: name in names)
                writer.log(sorted(before), sorted(before - names))
            elif not undo and not names <= before:
                self._limits.check("owners", len(before | names), "The number of rejected owners")
                writer.merge(dict.fromkeys(sorted(names), False))
                writer.log(sorted(before), sorted(before | names))

        await self._store.write(write)
        return entity


def _rejected(suggestions: Sequence[Annotation]) -> set[str]:
    return {name for each in suggestions if each.is_edit for name in each.value}


def _description(entity: Entity | None, stored: Sequence[Annotation]) -> str | None:
    return description_of(comment_of(entity), stored)
