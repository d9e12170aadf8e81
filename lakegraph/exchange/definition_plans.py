"""Works out the definitions that a bulk edit makes, and what its rows call them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from sqlalchemy import Connection

from lakegraph.annotations.definition_editor import DefinitionChange, DefinitionEditor
from lakegraph.exchange.cells import owner_text
from lakegraph.exchange.locating import MOST_SUGGESTIONS, nearest_name
from lakegraph.model.annotations import Owner
from lakegraph.model.bulk_edits import (
    ApplyOptions,
    DefinitionEdit,
    EditProblem,
    EntityEdit,
    FieldChange,
    Place,
)
from lakegraph.model.caller import Caller
from lakegraph.model.errors import BadInput, LakegraphError, attempt
from lakegraph.model.limits import Limits
from lakegraph.model.paths import qualified_name, split_name
from lakegraph.model.vocabulary import (
    Definition,
    Domain,
    GlossaryTerm,
    PropertyDefinition,
    Stewarded,
)
from lakegraph.store.annotations import read_vocabulary

D = TypeVar("D", bound=Definition)

_LINKS = ("parent", "related")
_PUNCTUATION = re.compile(r"[\W_]+")


class DefinitionPlan:
    """A bulk edit's definitions, made in a draft of the vocabulary. `editor.write` stores them."""

    def __init__(
        self,
        db: Connection,
        caller: Caller,
        limits: Limits,
        edits: Sequence[DefinitionEdit],
        rows: Sequence[EntityEdit],
        options: ApplyOptions,
    ) -> None:
        self.editor = DefinitionEditor(db, caller, limits, read_vocabulary(db, caller.workspace))
        self.vocabulary = self.editor.vocabulary
        self.problems: list[EditProblem] = []
        self.notes: list[str] = []
        self._suggestions_left = MOST_SUGGESTIONS
        # Where each definition was first given, by key.
        self._places: dict[str, Place] = {}
        self._given_at: dict[tuple[type[Definition], str], DefinitionEdit] = {}
        # The names of definitions, by their kinds and the ids or bare letters that imports use.
        self._known_as = {_loosely(type(d), d.name): d.name for d in self.vocabulary.all(Stewarded)}

        saved = []
        for edit in sorted(edits, key=lambda each: len(each.ancestors or ())):
            with self._reporting(edit.place):
                saved.append((edit, self._save(edit)))
        for edit, definition in saved:
            with self._reporting(edit.place):
                self._link(edit, definition)
        for row in rows:
            if row.is_imported or options.create_missing:
                with self._reporting(row.place):
                    self._define_missing(row)
        self.changes = list(self._changes(self.editor.changes))

    def named(self, type_: type[D], name: str, *, is_imported: bool = False) -> D:
        """Find the definition that a row names, or raise with the nearest name."""
        if found := self._find(type_, name, is_imported):
            return found
        message = f"No {type_.noun} is called {name[:200]!r}."
        self._suggestions_left -= 1
        names = [d.name for d in self.vocabulary.all(type_)] if self._suggestions_left > 0 else []
        if nearest := nearest_name(name, names):
            raise BadInput(f"{message} Did you mean {nearest!r}?")
        raise BadInput(f"{message} Define it first, or have missing ones created.")

    def _find(self, type_: type[D], name: str, is_imported: bool) -> D | None:
        """Find by name or, for an import, by id or by the end of a path such as `Sales.Churn`."""
        if not is_imported:
            return self.vocabulary.find(type_, name)
        if known := self._known_as.get((type_.kind, f"id {name}")):
            return self.vocabulary.find(type_, known)
        if by_key := self.vocabulary.of(type_, [name]):
            return by_key[0]
        path = _path_in(name)
        for start in range(len(path)):
            text = ".".join(path[start:])
            found = self.vocabulary.find(type_, text) or self.vocabulary.find(
                type_, self._known_as.get(_loosely(type_, text), "")
            )
            if found and (not start or self._may_be_under(found, path[start - 1])):
                return found
        return None

    def _may_be_under(self, child: Definition, parent_name: str) -> bool:
        parent = self.vocabulary.parent_of(child) if isinstance(child, Stewarded) else None
        return not parent or _letters(parent.name).endswith(_letters(parent_name))

    def _save(self, edit: DefinitionEdit) -> Definition:
        details = {key: value for key, value in edit.details.items() if key not in _LINKS}
        name = edit.name
        if edit.ancestors is not None:
            above = qualified_name(edit.ancestors)
            parent = self._found_or_defined(edit.type, above, edit.place) if above else None
            name = self._free_name(edit.type, name, parent)
            details["parent"] = parent and parent.name
            if name != edit.name:
                self.notes.append(f"{edit.place}: {edit.name!r} is taken, so it becomes {name!r}.")
        if (
            earlier := self._given_at.setdefault((edit.type, name.strip().casefold()), edit)
        ) is not edit:
            repeated = f"{name!r} is also defined at {earlier.place}."
            if edit.ancestors is None:
                raise BadInput(repeated)
            self.notes.append(f"{edit.place}: {repeated} The later one counts.")
        saved = self._saved(edit.type, name, details, edit.place)
        if edit.ancestors is not None:
            for id_ in (edit.foreign_id, qualified_name([*edit.ancestors, edit.name])):
                self._known_as[saved.kind, f"id {id_}"] = saved.name
        return saved

    def _free_name(self, type_: type[Definition], name: str, parent: Definition | None) -> str:
        """Name an imported term. It gets its parent's name too, if another term has its own."""
        namesake = self.vocabulary.find(type_, name)
        if not isinstance(namesake, Stewarded) or namesake.parent == (parent and parent.key):
            return name
        if namesake.parent is None and namesake.key not in self._places:
            return name
        return f"{parent.name}.{name}" if parent else f"{name} (top level)"

    def _link(self, edit: DefinitionEdit, definition: Definition) -> None:
        links = {key: edit.details[key] for key in _LINKS if key in edit.details}
        if edit.ancestors is not None and "related" in links:
            found = {name: self._find(edit.type, name, True) for name in links["related"]}
            links["related"] = [it.name for it in found.values() if it and it.key != definition.key]
            for name in (name for name, each in found.items() if not each):
                self.notes.append(f"{edit.place}: The related term {name!r} is not defined.")
        if links:
            self._saved(edit.type, definition.name, links, edit.place)

    def _define_missing(self, row: EntityEdit) -> None:
        wanted: list[tuple[type[Definition], str]] = [
            *((GlossaryTerm, name) for name, is_in in row.terms.items() if is_in),
            *((PropertyDefinition, name) for name, values in row.properties.items() if values),
            *([(Domain, row.domain)] if isinstance(row.domain, str) else ()),
        ]
        for type_, name in wanted:
            if row.is_imported:
                self._found_or_defined(type_, name, row.place)
            elif not self.vocabulary.find(type_, name):
                self._saved(type_, name, {}, row.place)

    def _found_or_defined(self, type_: type[Definition], name: str, place: Place) -> Definition:
        if found := self._find(type_, name, True):
            return found
        path = _path_in(name)
        is_taken = self.vocabulary.find(type_, path[-1])
        saved = self._saved(type_, ".".join(path[-2:]) if is_taken else path[-1], {}, place)
        self._known_as[saved.kind, f"id {name}"] = saved.name
        return saved

    def _saved(
        self, type_: type[Definition], name: str, details: dict[str, Any], place: Place
    ) -> Definition:
        """Save a definition. One that is as asked already needs no right to edit it."""
        saved = self.vocabulary.find(type_, name)
        if not saved or not self.editor.has_details(saved, details):
            saved = self.editor.save(type_, name, None, details)
        self._places.setdefault(saved.key, place)
        self._known_as[_loosely(type_, saved.name)] = saved.name
        return saved

    def _changes(self, edits: Sequence[DefinitionChange]) -> Iterator[FieldChange]:
        first = {each.definition.key: each.before for each in reversed(edits)}
        for key, (definition, _, after) in {it.definition.key: it for it in edits}.items():
            before, subject = first[key] or {}, f"{definition.noun} {definition.name}"
            for detail, value in (after or {}).items():
                old, new = _texts(detail, before.get(detail)), _texts(detail, value)
                if old != new:
                    removed, added = (
                        [t for t in old if t not in new],
                        [t for t in new if t not in old],
                    )
                    yield FieldChange(self._places[key], subject, detail, removed, added)

    @contextmanager
    def _reporting(self, place: Place) -> Iterator[None]:
        try:
            yield
        except LakegraphError as error:
            self.problems.append(EditProblem.of(place, error))


def _texts(detail: str, value: Any) -> list[str]:
    if detail == "stewards":
        return [owner_text(Owner.parse(each)) for each in value or ()]
    if isinstance(value, list | tuple):
        return list(value)
    return ["yes" if value is True else str(value)] if value else []


def _path_in(name: str) -> Sequence[str]:
    path = attempt(split_name, name)
    return [name] if isinstance(path, LakegraphError) else path


def _letters(name: str) -> str:
    """DataHub makes ids from names by changing their spaces and punctuation."""
    return _PUNCTUATION.sub("", name).casefold() or name


def _loosely(type_: type[Definition], name: str) -> tuple[str, str]:
    return type_.kind, _letters(name)
