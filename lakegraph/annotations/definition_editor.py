"""Checks and writes edits to terms, domains and properties, one or thousands at a time."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, select

from lakegraph.model.annotations import Expected, Owner, require_as_expected
from lakegraph.model.caller import Caller, Role
from lakegraph.model.changes import ChangeAction
from lakegraph.model.errors import BadInput, Conflict, Forbidden, NotFound
from lakegraph.model.limits import Limits
from lakegraph.model.text import label
from lakegraph.model.vocabulary import (
    MAX_LEVELS,
    Definition,
    DraftVocabulary,
    GlossaryTerm,
    PropertyDefinition,
    Stewarded,
    Vocabulary,
)
from lakegraph.store.annotation_rows import EDITED
from lakegraph.store.annotations import definition_of, details_of
from lakegraph.store.change_log import Entry, append
from lakegraph.store.column_types import among
from lakegraph.store.tables import definitions
from lakegraph.store.transaction import Transaction

D = TypeVar("D", bound=Definition)

# The details that hold other definitions' keys, and are given as their names.
_LINKS = ("parent", "related")
_IN_API = {"is_multiple": "multiple", "allowed_values": "allowedValues", "related": "relatedTerms"}


class DefinitionChange(NamedTuple):
    """One edit. Its states are as the change log shows them, and None where there is none."""

    definition: Definition
    before: dict[str, Any] | None
    after: dict[str, Any] | None


class DefinitionEditor:
    """One caller's series of edits to a vocabulary. Each edit sees those before it.

    Nothing is stored until `write`, which needs the transaction that `vocabulary` was read in. An
    edit that raises changes nothing, so the series can go on.
    """

    def __init__(
        self, db: Connection, caller: Caller, limits: Limits, vocabulary: Vocabulary
    ) -> None:
        self.vocabulary = DraftVocabulary(dict(vocabulary.definitions), vocabulary.contacts)
        # The edits that changed something, and are not written yet.
        self.changes: list[DefinitionChange] = []
        self._db = db
        self._caller = caller
        self._limits = limits

    def save(
        self,
        type_: type[D],
        name: str,
        new_name: str | None,
        details: Mapping[str, Any],
        expected: Mapping[str, Expected | None] | None = None,
    ) -> D:
        """Create a definition, or change the given details. `expected` is keyed by detail.

        `parent` is a name or None, and `related` a list of names. What they name must exist, so
        save a file's definitions first, and then their links.
        """
        name = label(name, ["input", "name"])
        renamed = {} if new_name is None else {"name": label(new_name, ["input", "renameTo"])}
        before = self.vocabulary.find(type_, name)
        _require_steward(self._caller, type_, before)
        if before is None:
            if renamed:
                raise _missing(type_, name)
            count = len(self.vocabulary.definitions) + 1
            self._limits.check("definitions", count, "The number of definitions")
        current = before or type_(secrets.token_hex(8), name)
        plain = {detail: value for detail, value in details.items() if detail not in _LINKS}
        after = self._checked(before, replace(current, **plain, **renamed))
        after = self._linked(after if before else self._with_removed_key(after), details)
        if isinstance(after, Stewarded) and (before is None or "parent" in details):
            self._check_nesting(after)
        for detail, seen in (expected or {}).items():
            values = (self._shown(each, detail) for each in (current, after))
            require_as_expected(seen, *values, key=_folded if detail in _LINKS else _in_any_order)
        if after != before:
            self._record(after, before, after)
        return after

    def remove(self, type_: type[D], name: str) -> D:
        found = self.vocabulary.find(type_, name)
        _require_steward(self._caller, type_, found)
        if found is None:
            raise _missing(type_, name)
        self._removed[_identity(found)] = found.key
        self._record(found, found, None)
        return found

    def has_details(self, definition: Definition, details: Mapping[str, Any]) -> bool:
        """Tell whether saving these details would leave a definition as it is."""
        return all(
            _in_any_order(self._shown(definition, detail)) == _in_any_order(value)
            for detail, value in details.items()
        )

    def write(self, tx: Transaction) -> None:
        """Store the changes so far, and log each."""
        changes, self.changes = self.changes, []
        if not changes:
            return
        workspace, username = self._caller.workspace, self._caller.username
        wanted = {
            each.key: {"workspace": workspace, "key": each.key, "kind": each.kind}
            | {"details": details_of(each), "source": EDITED, "is_removed": after is None}
            for each, _, after in changes
        }
        in_workspace = select(definitions).filter_by(workspace=workspace)
        stored = tx.db.execute(in_workspace.where(among(definitions.c.key, list(wanted))))
        tx.reconcile(definitions, ["key"], stored, wanted.values())
        action = ChangeAction.DEFINITION_CHANGED
        append(tx, [Entry(d.urn, action, old, new, workspace, username) for d, old, new in changes])

    def _record(
        self, subject: Definition, before: Definition | None, after: Definition | None
    ) -> None:
        old, new = (self._as_logged(each) if each else None for each in (before, after))
        self.changes.append(DefinitionChange(subject, old, new))
        self.vocabulary.swap(before, after)

    def _as_logged(self, definition: Definition) -> dict[str, Any]:
        details = details_of(definition)
        details |= {link: self._shown(definition, link) for link in _LINKS if link in details}
        return {_IN_API.get(name, name): value for name, value in details.items()}

    def _shown(self, definition: Definition, detail: str) -> Any:
        """Return a detail as a client reads it, with names for keys."""
        match definition, detail:
            case Stewarded() as child, "parent":
                parent = self.vocabulary.parent_of(child)
                return parent.name if parent else None
            case GlossaryTerm() as term, "related":
                return [each.name for each in self.vocabulary.related_to(term)]
        return getattr(definition, detail)

    def _checked(self, before: D | None, after: D) -> D:
        if (
            namesake := self.vocabulary.find(type(after), after.name)
        ) and namesake.key != after.key:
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

    def _linked(self, definition: D, details: Mapping[str, Any]) -> D:
        links: dict[str, Any] = {}
        if isinstance(definition, Stewarded) and "parent" in details:
            links["parent"] = self._parent_key(definition, details["parent"])
        if isinstance(definition, GlossaryTerm) and "related" in details:
            links["related"] = self._related_keys(definition, details["related"])
        return replace(definition, **links)

    def _parent_key(self, child: Stewarded, name: str | None) -> str | None:
        at = ["input", "parent"]
        parent = None if name is None else self.vocabulary.named(type(child), name, at)
        if parent == self.vocabulary.parent_of(child):
            return child.parent
        if parent:
            # A parent's assets include those of its children.
            _require_steward(self._caller, type(child), parent, "the new parent")
        return parent.key if parent else None

    def _related_keys(self, term: GlossaryTerm, names: Sequence[str]) -> Sequence[str]:
        self._limits.check("terms", len(names), "The number of related terms")
        keys = {key for key in term.related if key not in self.vocabulary.definitions}
        for index, name in enumerate(names):
            at: list[str | int] = ["input", "relatedTerms", index]
            if (key := self.vocabulary.named(GlossaryTerm, name, at).key) == term.key:
                raise BadInput("A term cannot be related to itself.", at)
            keys.add(key)
        return term.related if keys == set(term.related) else sorted(keys)

    def _check_nesting(self, child: Stewarded) -> None:
        above, at = self.vocabulary.ancestors_of(child), ["input", "parent"]
        # The top one may name a removed parent, which is the one that is now coming back.
        if any(child.key == each.parent for each in (child, *above)):
            message = f"{child.name!r} cannot be under itself, or under what is under it."
            raise BadInput(message, at)
        if len(above) + len(self.vocabulary.levels_from(child)) > MAX_LEVELS:
            raise BadInput(f"That would nest {child.noun}s over {MAX_LEVELS} levels deep.", at)

    def _with_removed_key(self, new: D) -> D:
        """Give a new definition the key of a removed one of the same name, if there is one.

        Removing a definition by mistake then loses no links.
        """
        key = self._removed.get(_identity(new))
        return new if key is None or key in self.vocabulary.definitions else replace(new, key=key)

    @cached_property
    def _removed(self) -> dict[tuple[Any, ...], str]:
        query = select(definitions).filter_by(workspace=self._caller.workspace, is_removed=True)
        rows = self._db.execute(query.order_by(definitions.c.id))
        return {_identity(old): old.key for old in map(definition_of, rows)}


def _identity(definition: Definition) -> tuple[Any, ...]:
    return definition.kind, definition.name.casefold(), getattr(definition, "type", None)


def _folded(names: str | Sequence[str] | None) -> set[str]:
    listed = [names] if isinstance(names, str) else names or ()
    return {name.strip().casefold() for name in listed}


def _require_steward(
    caller: Caller, type_: type[Definition], stored: Definition | None, whose: str | None = None
) -> None:
    is_steward = isinstance(stored, Stewarded) and caller.as_owners.intersection(stored.stewards)
    if not (is_steward or caller.has(Role.STEWARD)):
        message = f"This needs the {Role.STEWARD} role"
        if issubclass(type_, Stewarded):
            message += f", or to be one of {whose or f'that {type_.noun}'}'s stewards"
        raise Forbidden(f"{message}.")


def _in_any_order(value: Any) -> Any:
    return set(value) if isinstance(value, list | tuple) else value


def _missing(type_: type[Definition], name: str) -> NotFound:
    return NotFound(f"No {type_.noun} is called {name[:200]!r}.", inputPath=["input", "name"])
