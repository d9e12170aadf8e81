"""Reads and edits owners' contact details."""

import re
from collections.abc import Sequence

from sqlalchemy import select

from lakegraph.model.annotations import Owner
from lakegraph.model.caller import Caller, Role
from lakegraph.model.changes import ChangeAction
from lakegraph.model.errors import BadInput, Forbidden, InputPath
from lakegraph.model.expected import Expected, require_as_expected
from lakegraph.model.labels import label, web_address
from lakegraph.model.limits import Limits
from lakegraph.model.vocabulary import Contact, ContactKind
from lakegraph.store.change_log import Entry, append
from lakegraph.store.store import Store
from lakegraph.store.tables import contacts
from lakegraph.store.transaction import Transaction
from lakegraph.store.vocabulary import vocabulary_of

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
