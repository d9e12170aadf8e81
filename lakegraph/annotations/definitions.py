"""Reads and edits a workspace's vocabulary: terms, domains, properties and owners' contacts."""

import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from sqlalchemy import select

from lakegraph.model.annotations import Expected, Owner, require_as_expected
from lakegraph.model.caller import Caller, Role
from lakegraph.model.changes import ChangeAction
from lakegraph.model.errors import BadInput, Conflict, Forbidden, InputPath, NotFound
from lakegraph.model.limits import Limits
from lakegraph.model.paging import Order, Page, PageRequest
from lakegraph.model.text import label, web_address
from lakegraph.model.vocabulary import (
    Contact,
    ContactKind,
    Definition,
    GlossaryTerm,
    PropertyDefinition,
    Stewarded,
    Vocabulary,
)
from lakegraph.store.annotation_rows import EDITED
from lakegraph.store.annotations import definition_of, details_of, read_vocabulary, vocabulary_of
from lakegraph.store.change_log import Entry, append
from lakegraph.store.store import Store
from lakegraph.store.tables import contacts, definitions
from lakegraph.store.transaction import Transaction

D = TypeVar("D", bound=Definition)

_BY_NAME: Order[Any] = Order("definitions", lambda each: (each.name.casefold(),), (str,))


class DefinitionService:
    def __init__(self, store: Store, limits: Limits) -> None:
        self._store = store
        self._limits = limits

    async def page(self, caller: Caller, type_: type[D], request: PageRequest) -> Page[D]:
        defined = (await vocabulary_of(self._store, caller.workspace)).all(type_)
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
        """Create a definition, or change the given details. `expected` is keyed by detail."""
        name = label(name, ["input", "name"])
        renamed = {} if new_name is None else {"name": label(new_name, ["input", "renameTo"])}

        def write(tx: Transaction) -> D:
            vocabulary = read_vocabulary(tx.db, caller.workspace)
            before = vocabulary.find(type_, name)
            _require_steward(caller, type_, before)
            if before is None:
                if renamed:
                    raise _missing(type_, name)
                count = len(vocabulary.definitions) + 1
                self._limits.check("definitions", count, "The number of definitions")
            current = before or type_(secrets.token_hex(8), name)
            after = self._checked(vocabulary, before, replace(current, **details, **renamed))
            for detail, seen in expected.items():
                values = (getattr(each, detail) for each in (current, after))
                require_as_expected(seen, *values, key=_in_any_order)
            after = after if before else _with_removed_key(tx, caller, after)
            if after != before:
                _save(tx, caller, before, after)
            return after

        return await self._store.write(write)

    async def remove(self, caller: Caller, type_: type[D], name: str) -> D:
        def write(tx: Transaction) -> D:
            found = read_vocabulary(tx.db, caller.workspace).find(type_, name)
            _require_steward(caller, type_, found)
            if found is None:
                raise _missing(type_, name)
            _save(tx, caller, found, None)
            return found

        return await self._store.write(write)

    def _checked(self, vocabulary: Vocabulary, before: D | None, after: D) -> D:
        if (namesake := vocabulary.find(type(after), after.name)) and namesake.key != after.key:
            raise Conflict(f"Another {after.noun} is called {namesake.name!r}.")
        length = len(after.description or "")
        self._limits.check("description_characters", length, "The description's length")
        tidied: dict[str, Any] = {}
        if isinstance(after, Stewarded):
            self._limits.check("owners", len(after.stewards), "The number of stewards")
            tidied["stewards"] = sorted(set(Owner.checked(after.stewards, "stewards")), key=str)
        if isinstance(after, GlossaryTerm):
            self._limits.check("values", len(after.synonyms), "The number of synonyms")
            given = enumerate(after.synonyms)
            synonyms = (label(text, ["input", "synonyms", at]) for at, text in given)
            tidied["synonyms"] = list(dict.fromkeys(synonyms))
        if isinstance(after, PropertyDefinition):
            if isinstance(before, PropertyDefinition) and before.type is not after.type:
                message = f"It holds {before.type} values, and its type cannot change."
                raise BadInput(message, ["input", "type"])
            self._limits.check("values", len(after.allowed_values), "The number of values")
            given = enumerate(after.allowed_values)
            canonical = (after.spell(value, ["input", "allowedValues", at]) for at, value in given)
            tidied["allowed_values"] = list(dict.fromkeys(canonical))
        return replace(after, **tidied)


def _require_steward(caller: Caller, type_: type[Definition], stored: Definition | None) -> None:
    is_steward = isinstance(stored, Stewarded) and caller.as_owners.intersection(stored.stewards)
    if not (is_steward or caller.has(Role.STEWARD)):
        message = f"This needs the {Role.STEWARD} role"
        if issubclass(type_, Stewarded):
            message += f", or to be one of that {type_.noun}'s stewards"
        raise Forbidden(f"{message}.")


def _in_any_order(value: Any) -> Any:
    return set(value) if isinstance(value, list | tuple) else value


def _missing(type_: type[Definition], name: str) -> NotFound:
    return NotFound(f"No {type_.noun} is called {name[:200]!r}.", inputPath=["input", "name"])


def _with_removed_key(tx: Transaction, caller: Caller, new: D) -> D:
    """Give a new definition the key of a removed one of the same name, if there is one.

    Removing a definition by mistake then loses no links.
    """
    removed = select(definitions).filter_by(
        workspace=caller.workspace, kind=new.kind, is_removed=True
    )
    for old in map(definition_of, tx.db.execute(removed.order_by(definitions.c.id.desc())).all()):
        is_alike = getattr(old, "type", None) == getattr(new, "type", None)
        if is_alike and old.name.casefold() == new.name.casefold():
            return replace(new, key=old.key)
    return new


def _save(
    tx: Transaction, caller: Caller, before: Definition | None, after: Definition | None
) -> None:
    definition = after or before
    assert definition
    key = {"workspace": caller.workspace, "key": definition.key}
    row = {"kind": definition.kind, "details": details_of(definition), "source": EDITED}
    tx.upsert(definitions, key, row | {"is_removed": after is None})
    old, new = (each and _as_logged(each) for each in (before, after))
    action = ChangeAction.DEFINITION_CHANGED
    append(tx, [Entry(definition.urn, action, old, new, caller.workspace, caller.username)])


def _as_logged(definition: Definition) -> dict[str, Any]:
    in_api = {"is_multiple": "multiple", "allowed_values": "allowedValues"}
    return {in_api.get(name, name): value for name, value in details_of(definition).items()}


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
