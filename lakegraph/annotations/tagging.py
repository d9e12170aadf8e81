"""Adds and removes tags. Policies act on governed tags, so only a steward may change those."""

from collections.abc import Mapping, Sequence

from lakegraph.access.access import Access
from lakegraph.annotations.editor import Editor
from lakegraph.annotations.edits import Edit
from lakegraph.annotations.reading import AnnotationReader
from lakegraph.model.annotations import Attribute
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Entity
from lakegraph.model.errors import BadInput, Outcome, unwrap
from lakegraph.model.expected import Expected
from lakegraph.model.governance import TagReviewState
from lakegraph.model.labels import label
from lakegraph.model.limits import Limits
from lakegraph.model.ref import Ref
from lakegraph.store.annotations import confirmed_members, members
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision


class TagEdits:
    def __init__(self, store: Store, access: Access, editor: Editor, limits: Limits) -> None:
        self._access = access
        self._editor = editor
        self._limits = limits
        self._governed = access.governed_tags
        self._notes = AnnotationReader(store, access)

    async def change(self, caller: Caller, ref: Ref, tags: Sequence[str], *, add: bool) -> Entity:
        entity = await self._access.to_change(caller, ref, Capability.EDIT_TAGS)
        names = [label(tag, ["input", "tags", index]) for index, tag in enumerate(tags)]
        if self._governed.among(names):
            await self._access.capabilities.require(caller, entity, Capability.CLASSIFY)
        return await self._change(caller, entity, names, add)

    async def review(
        self, caller: Caller, ref: Ref, tag: str, expected: Expected | None, *, is_confirmed: bool
    ) -> Entity:
        entity = await self._access.to_change(caller, ref, Capability.CLASSIFY)
        return await self._change(caller, entity, [self._spelt(tag)], is_confirmed, expected)

    async def undo_rejection(self, caller: Caller, ref: Ref, tag: str) -> Entity:
        """Make a rejected tag unreviewed again: it can be suggested, and a source's tag shows."""
        entity = await self._access.to_change(caller, ref, Capability.CLASSIFY)
        name = self._spelt(tag)

        def is_it(other: str) -> bool:
            return self._governed.spelt(other) == name

        def here(rejections: Edit) -> None:
            if any(map(is_it, before := members(rejections.notes))):
                rejections.withdraw(lambda other, _: is_it(other))
                rejections.beside(Attribute.TAGS).withdraw(lambda t, has: is_it(t) and not has)
                rejections.log(before, [other for other in before if not is_it(other)])
                rejections.tx.advance(Revision.GOVERNED_TAGS)

        await self._editor.apply_here(caller, entity, Attribute.REJECTED_TAGS, here)
        return entity

    async def rejected(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[list[str]]]:
        return await self._notes.read(
            caller,
            entities,
            Attribute.REJECTED_TAGS,
            lambda _, notes: sorted(self._governed.among(members(notes))),
        )

    def _spelt(self, tag: str) -> str:
        if name := self._governed.spelt(tag.strip()):
            return name
        raise BadInput("That is not a governed tag.", ["input", "tag"], self._governed.all)

    async def _change(
        self,
        caller: Caller,
        entity: Entity,
        names: list[str],
        add: bool,
        expected: Expected | None = None,
    ) -> Entity:
        governed = self._governed.among(names)
        wanted = {self._governed.spelt(name) or name: add for name in names}
        if governed and not add:
            # A source may spell it in another case.
            (held,) = await self._notes.read(caller, [entity], Attribute.TAGS, lambda _, n: n)
            wanted |= {
                t: False for t in members(unwrap(held)) if self._governed.spelt(t) in governed
            }

        def here(edit: Edit) -> None:
            confirmed = confirmed_members(edit.notes, self._editor.authority_of(caller.workspace))
            if expected:
                rejected = members(edit.beside(Attribute.REJECTED_TAGS).notes)
                state = TagReviewState.UNREVIEWED
                if governed <= self._governed.among(confirmed):
                    state = TagReviewState.CONFIRMED
                elif governed <= self._governed.among(rejected):
                    state = TagReviewState.REJECTED
                edit.require(
                    expected, state, TagReviewState.CONFIRMED if add else TagReviewState.REJECTED
                )
            unconfirmed = governed.difference(confirmed) if add else ()
            edit.change_members(wanted, self._limits, restated=unconfirmed)
            if governed:
                _remember(edit.beside(Attribute.REJECTED_TAGS), dict.fromkeys(governed, not add))
                edit.tx.advance(Revision.GOVERNED_TAGS)

        await self._editor.apply(
            caller, entity, Attribute.TAGS, lambda to, it: to.tag(it, wanted), here
        )
        return entity


def _remember(rejections: Edit, is_rejected: Mapping[str, bool]) -> None:
    before = members(rejections.notes)
    if changed := {tag: now for tag, now in is_rejected.items() if now != (tag in before)}:
        rejections.merge(changed)
        if any(changed.values()):
            rejections.log(before, sorted({*before, *changed}))
