"""Adds and removes tags. Policies act on governed tags, so only a steward may change those."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from lakegraph.access.access import Access
from lakegraph.annotations.editor import Editor, SharedEdit
from lakegraph.annotations.service import AnnotationReader
from lakegraph.annotations.writer import AnnotationWriter
from lakegraph.model.annotations import Attribute, Expected, GovernedTags, require_as_expected
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Entity
from lakegraph.model.errors import BadInput, Outcome, unwrap
from lakegraph.model.governance import TagReviewState
from lakegraph.model.limits import Limits
from lakegraph.model.text import distinct_names, label
from lakegraph.model.urn import Ref
from lakegraph.sources.write_back import Subject, WriteBackClient
from lakegraph.store.annotations import confirmed_members, members
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision, Transaction


@dataclass
class ChangeTags(SharedEdit):
    """The edit that adds and removes tags, which confirms or rejects the governed ones."""

    attribute = Attribute.TAGS
    # Whether the entity is to have each, as `spelt_tags` gives them.
    wanted: Mapping[str, bool]
    governed_tags: GovernedTags
    # The write-back source, whose tags count as confirmed.
    authority_name: str | None
    limits: Limits
    # The review state that the caller last saw.
    expected: Expected | None = None
    # Those that count as entered by this user, even if a source has given them already.
    restated: Collection[str] = ()

    def check(self, writer: AnnotationWriter) -> None:
        if self.expected:
            is_added = all(self.wanted.values())
            wanted = TagReviewState.CONFIRMED if is_added else TagReviewState.REJECTED
            require_as_expected(self.expected, self._review_state(writer), wanted)
        writer.check_members(self.wanted, self.limits, distinct_names)

    def send(self, authority: WriteBackClient, subject: Subject) -> str | None:
        return authority.tag(subject, self.wanted)

    def save(self, writer: AnnotationWriter) -> None:
        confirmed = self.governed_tags.among(tag for tag, is_in in self.wanted.items() if is_in)
        rejected = self.governed_tags.among(self.wanted) - confirmed
        unconfirmed = confirmed.difference(confirmed_members(writer.stored, self.authority_name))
        writer.change_members(self.wanted, restated={*unconfirmed, *self.restated})
        if confirmed or rejected:
            rejections = writer.for_attribute(Attribute.REJECTED_TAGS)
            before = set(members(rejections.stored))
            after = before - confirmed | rejected
            if after != before:
                rejections.merge({tag: tag in after for tag in after ^ before})
            if after - before:
                rejections.log(sorted(before), sorted(after))
            _reconcile_policies(writer.tx)

    def _review_state(self, writer: AnnotationWriter) -> TagReviewState:
        governed_among = self.governed_tags.among
        tags = governed_among(self.wanted)
        if tags <= governed_among(confirmed_members(writer.stored, self.authority_name)):
            return TagReviewState.CONFIRMED
        if tags <= governed_among(members(writer.for_attribute(Attribute.REJECTED_TAGS).stored)):
            return TagReviewState.REJECTED
        return TagReviewState.UNREVIEWED


def spelt_tags(
    wanted: Mapping[str, bool], present: Sequence[str], governed_tags: GovernedTags
) -> dict[str, bool]:
    """Spell the tags to add as the entity has them, and those to remove in every way it does."""
    spellings = grouped(present, str.casefold)
    spelt: dict[str, bool] = {}
    for name in distinct_names(wanted):
        known = [governed_tags.configured_name(name), *spellings.get(name.casefold(), ())]
        names = list(filter(None, known)) or [name]
        spelt |= {names[0]: True} if wanted[name] else dict.fromkeys(names, False)
    return spelt


class TagEdits:
    def __init__(self, store: Store, access: Access, editor: Editor, limits: Limits) -> None:
        self._store = store
        self._access = access
        self._editor = editor
        self._limits = limits
        self._governed = access.governed_tags
        self._reader = AnnotationReader(store, access)

    async def change(self, caller: Caller, ref: Ref, tags: Sequence[str], *, add: bool) -> Entity:
        entity = await self._access.authorize_change(caller, ref, Capability.EDIT_TAGS)
        names = [label(tag, ["input", "tags", index]) for index, tag in enumerate(tags)]
        if self._governed.among(names):
            await self._access.capabilities.require(caller, entity, Capability.CLASSIFY)
        return await self._change(caller, entity, names, add)

    async def review(
        self, caller: Caller, ref: Ref, tag: str, expected: Expected | None, *, is_confirmed: bool
    ) -> Entity:
        entity = await self._access.authorize_change(caller, ref, Capability.CLASSIFY)
        names = [self._governed_name(tag)]
        return await self._change(caller, entity, names, is_confirmed, expected)

    async def undo_rejection(self, caller: Caller, ref: Ref, tag: str) -> Entity:
        """Make a rejected tag unreviewed again: it can be suggested, and a source's tag shows."""
        entity = await self._access.authorize_change(caller, ref, Capability.CLASSIFY)
        name = self._governed_name(tag)

        def is_this_tag(other: str) -> bool:
            return self._governed.configured_name(other) == name

        def write(tx: Transaction) -> None:
            rejections = self._editor.writer(tx, caller, entity, Attribute.REJECTED_TAGS)
            if any(map(is_this_tag, before := members(rejections.stored))):
                rejections.remove_keys(lambda _, key: is_this_tag(key))
                tags = rejections.for_attribute(Attribute.TAGS)
                tags.remove_keys(lambda edit, key: is_this_tag(key) and not edit.value[key])
                rejections.log(before, [other for other in before if not is_this_tag(other)])
                _reconcile_policies(tx)

        await self._store.write(write)
        return entity

    async def rejected(
        self, caller: Caller, entities: Sequence[Entity]
    ) -> list[Outcome[list[str]]]:
        return await self._reader.read(
            caller,
            entities,
            Attribute.REJECTED_TAGS,
            lambda _, stored: sorted(self._governed.among(members(stored))),
        )

    def _governed_name(self, tag: str) -> str:
        if name := self._governed.configured_name(tag.strip()):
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
        (stored,) = await self._reader.stored(caller, [entity], Attribute.TAGS)
        wanted = spelt_tags(dict.fromkeys(names, add), members(unwrap(stored)), self._governed)
        authority = self._editor.write_back_source(caller.workspace)
        edit = ChangeTags(wanted, self._governed, authority, self._limits, expected)
        await self._editor.apply(caller, entity, edit)
        return entity


def _reconcile_policies(tx: Transaction) -> None:
    """Have the policy engines' tags compared again. The store cannot tell a governed tag."""
    tx.advance(Revision.GOVERNED_TAGS)
