"""Reads and edits a workspace's vocabulary: terms, domains, properties and owners' contacts."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from sqlalchemy import select

from lakegraph.annotations.definition_editor import DefinitionEditor
from lakegraph.model.annotations import Expected, Owner, require_as_expected
from lakegraph.model.caller import Caller, Role
from lakegraph.model.changes import ChangeAction
from lakegraph.model.errors import BadInput, Forbidden, InputPath, Outcome, outcome_of
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Order, Page, PageRequest
from lakegraph.model.text import label, web_address
from lakegraph.model.vocabulary import (
    Contact,
    ContactKind,
    Definition,
    Stewarded,
    Vocabulary,
)
from lakegraph.store.annotations import read_vocabulary, vocabulary_of
from lakegraph.store.change_log import Entry, append
from lakegraph.store.store import Store
from lakegraph.store.tables import contacts
from lakegraph.store.transaction import Transaction

D = TypeVar("D", bound=Definition)

_BY_NAME: Order[Any] = Order("definitions", lambda each: (each.name.casefold(),), (str,))


class DefinitionService:
    def __init__(self, store: Store, limits: Limits) -> None:
        self._store = store
        self._limits = limits

    async def vocabulary(self, caller: Caller) -> Vocabulary:
        return await vocabulary_of(self._store, caller.workspace)

    async def page(
        self, caller: Caller, type_: type[D], request: PageRequest, is_top_only: bool = False
    ) -> Page[D]:
        vocabulary = await self.vocabulary(caller)
        defined = vocabulary.all(type_)
        if is_top_only:
            defined = [d for d in defined if getattr(d, "parent", "") not in vocabulary.definitions]
        return self._page_of(defined, request)

    async def children(
        self, caller: Caller, keys: Sequence[tuple[Stewarded, PageRequest]]
    ) -> list[Outcome[Page[Stewarded]]]:
        vocabulary = await self.vocabulary(caller)

        async def page(parent: Stewarded, request: PageRequest) -> Page[Stewarded]:
            return self._page_of(vocabulary.children_of(parent), request)

        return [await outcome_of(page(*key)) for key in keys]

    def _page_of(self, defined: Sequence[D], request: PageRequest) -> Page[D]:
        matching = (each for each in defined if request.matches(each.name))
        return _BY_NAME.slice(matching, request, self._limits)

    async def save(
        self,
        caller: Caller,
        type_: type[D],
        name: str,
        new_name: str | None,
        details: Mapping[str, Any],
        expected: Mapping[str, Expected | None],
    ) -> D:
        """Create a definition, or change the given details, as `DefinitionEditor.save` does."""
        return await self._edit(caller, lambda e: e.save(type_, name, new_name, details, expected))

    async def remove(self, caller: Caller, type_: type[D], name: str) -> D:
        return await self._edit(caller, lambda editor: editor.remove(type_, name))

    async def _edit(self, caller: Caller, edit: Callable[[DefinitionEditor], D]) -> D:
        def write(tx: Transaction) -> D:
            vocabulary = read_vocabulary(tx.db, caller.workspace)
            editor = DefinitionEditor(tx.db, caller, self._limits, vocabulary)
            edited = edit(editor)
            editor.write(tx)
            return edited

        return await self._store.write(write)


_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")


class ContactService:
    def __init__(self, store: Store, limits: Limits) -> None:
        self._store = store
        self._limits = limits

    async def of(self, caller: Caller, owners: Sequence[Owner]) -> list[Sequence[Contact]]:
        known = (await vocabulary_of(self._store, caller.workspace)).contacts
        return [known.get(owner, ()) for owner in owners]

    async def save(
        self, caller: Caller, owner: Owner, given: Sequence[Contact], expected: Expected | None
    ) -> Owner:
        owner = Owner(owner.kind, label(owner.name, ["input", "owner", "name"]))
        if owner not in caller.as_owners and not caller.has(Role.STEWARD):
            raise Forbidden(f"This needs that user, a member of that group, or a {Role.STEWARD}.")
        self._limits.check("values", len(given), "The number of contacts")
        details = [
            {"kind": each.kind, "value": _checked(each, ["input", "contacts", index, "value"])}
            for index, each in enumerate(given)
        ]

        def write(tx: Transaction) -> None:
            key = {"workspace": caller.workspace, "owner": str(owner)}
            stored = tx.db.execute(select(contacts).filter_by(**key)).all()
            current = [Contact(ContactKind(w["kind"]), w["value"]) for r in stored for w in r.ways]
            require_as_expected(expected, current, given, key=set)
            wanted = [{**key, "ways": details}] if details else []
            if tx.reconcile(contacts, list(key), stored, wanted):
                states = ({"contacts": stored[0].ways if stored else []}, {"contacts": details})
                action = ChangeAction.DEFINITION_CHANGED
                append(tx, [Entry(owner.urn, action, *states, caller.workspace, caller.username)])

        await self._store.write(write)
        return owner


def _checked(contact: Contact, at: InputPath) -> str:
    if contact.kind is ContactKind.WEBSITE:
        return web_address(contact.value, at)
    value = label(contact.value, at)
    if contact.kind is ContactKind.EMAIL and not _EMAIL.fullmatch(value):
        raise BadInput(f"{value!r} is not an email address.", at)
    return value
