"""Works out which single edits one row comes to, by comparing it with what its entity has."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from lakegraph.annotations.contracts import SetPromises
from lakegraph.annotations.editor import Edit
from lakegraph.annotations.metadata_edits import ChangeTerms, SetDomain, SetProperties, SetRecord
from lakegraph.annotations.service import ChangeOwners, SetDescription
from lakegraph.annotations.tagging import ChangeTags, spelt_tags
from lakegraph.exchange import cells
from lakegraph.exchange.definition_plans import DefinitionPlan
from lakegraph.exchange.values import EntityValues
from lakegraph.model.annotations import Attribute, GovernedTags, Owner, OwnerKind, OwnerStatus
from lakegraph.model.bulk_edits import CLEAR, ApplyOptions, Certified, EntityEdit
from lakegraph.model.caller import Caller, Role
from lakegraph.model.capability import Capability
from lakegraph.model.contracts import ContractPromise
from lakegraph.model.errors import BadInput, Outcome, attempt
from lakegraph.model.limits import Limits
from lakegraph.model.text import label
from lakegraph.model.vocabulary import Domain, GlossaryTerm, PropertyDefinition
from lakegraph.store.people import People


class Delta(NamedTuple):
    """What one field loses and gains."""

    field: str
    removed: Sequence[str]
    added: Sequence[str]


class Step(NamedTuple):
    """One edit of an entity, with what it needs and what it changes."""

    edit: Edit
    needs: Sequence[Capability]
    deltas: Sequence[Delta]


@dataclass(eq=False)
class EntityPlanner:
    """Plans the rows of one bulk edit. Only a cell that changes something becomes a step."""

    _caller: Caller
    _options: ApplyOptions
    _definitions: DefinitionPlan
    _people: People
    _governed: GovernedTags
    _authority: str | None
    _shared_properties: Sequence[PropertyDefinition]
    _limits: Limits
    # How many lists lacked members that people had entered, and that stay.
    kept_count: int = 0
    # The first spelling of each tag in the rows.
    _spellings: dict[str, str] = field(default_factory=dict)

    def steps(self, row: EntityEdit, values: EntityValues) -> Iterator[Outcome[Step]]:
        """Yield each step, or the error of its cell."""
        fields: list[tuple[object, Callable[[EntityEdit, EntityValues], Step | None]]] = [
            (row.description is not None, self._description),
            (row.tags, self._tags),
            (row.owners, self._owners),
            (row.terms, self._terms),
            (row.domain, self._domain),
            (row.properties, self._properties),
            (row.certification, self._certification),
            (row.contracts, self._contracts),
        ]
        for is_given, plan in fields:
            if is_given and (step := attempt(partial(plan, row), values)):
                yield step

    def _description(self, row: EntityEdit, values: EntityValues) -> Step | None:
        text = row.description if isinstance(row.description, str) else None
        current = values.description if row.is_imported else values.entered_description
        if (text and cells.tidied(text)) == (current and cells.tidied(current)):
            return None
        self._limits.check("description_characters", len(text or ""), "The description's length")
        delta = _replaced("description", values.description, text)
        return Step(SetDescription(text, None), [Capability.EDIT_DESCRIPTION], [delta])

    def _tags(self, row: EntityEdit, values: EntityValues) -> Step | None:
        names = ((label(name, ()), is_in) for name, is_in in row.tags.items())
        given = {self._spellings.setdefault(n.casefold(), n): is_in for n, is_in in names}
        present, entered = values.members(Attribute.TAGS), values.entered_members(Attribute.TAGS)
        given = self._with_unlisted(row, given, entered, str.casefold)
        wanted = spelt_tags(given, present, self._governed)
        rejected = values.members(Attribute.REJECTED_TAGS)
        is_steward = self._caller.has(Role.STEWARD)

        def is_change(tag: str) -> bool:
            if not (self._governed.configured_name(tag) and is_steward):
                return _is_change(row, tag, wanted[tag], present, entered)
            # A steward's word confirms a governed tag that a source gave, or rejects one.
            if wanted[tag]:
                return tag not in (present if row.is_imported else entered)
            return tag in present or tag not in rejected

        changed = {tag: wanted[tag] for tag in wanted if is_change(tag)}
        if not changed:
            return None
        restated = [tag for tag in present if changed.get(tag)]
        edit = ChangeTags(changed, self._governed, self._authority, self._limits, None, restated)
        needs = [Capability.EDIT_TAGS] + [Capability.CLASSIFY] * bool(self._governed.among(changed))
        return Step(edit, needs, [self._delta("tags", changed, present)])

    def _owners(self, row: EntityEdit, values: EntityValues) -> Step | None:
        present = values.members(Attribute.OWNERS)
        entered = values.entered_members(Attribute.OWNERS)
        given = {str(self._owner(text, present)): is_in for text, is_in in row.owners.items()}
        wanted = self._with_unlisted(row, given, entered, str).items()
        changed = {n: is_in for n, is_in in wanted if _is_change(row, n, is_in, present, entered)}
        if not changed:
            return None
        owners = {Owner.parse(name): is_in for name, is_in in changed.items()}
        edit = ChangeOwners(owners, self._limits, [name for name in present if changed.get(name)])
        _, *sides = self._delta("owners", changed, present)
        removed, added = ([cells.owner_text(Owner.parse(name)) for name in it] for it in sides)
        return Step(edit, [Capability.EDIT_OWNERS], [Delta("owners", removed, added)])

    def _owner(self, text: str, present: Collection[str]) -> Owner:
        if owner := cells.stated_owner(text):
            return Owner(owner.kind, label(owner.name, ()))
        name = label(text, ())
        possible = (Owner(kind, name) for kind in OwnerKind)
        status = self._people.status
        known = [o for o in possible if str(o) in present or status(o) is not OwnerStatus.UNKNOWN]
        if len(known) == 1:
            return known[0]
        if not known and "@" in name:
            return Owner(OwnerKind.USER, name)
        raise BadInput(
            f"The owner {name!r} may be a user or a group. Write user:{name} or group:{name}."
        )

    def _terms(self, row: EntityEdit, values: EntityValues) -> Step | None:
        named = partial(self._definitions.named, GlossaryTerm, is_imported=row.is_imported)
        given, present = {named(n).name: is_in for n, is_in in row.terms.items()}, values.terms
        wanted = self._with_unlisted(row, given, present, str).items()
        if not (changed := {name: is_in for name, is_in in wanted if is_in != (name in present)}):
            return None
        edit = ChangeTerms([*changed.items()], self._limits)
        return Step(edit, [Capability.EDIT_METADATA], [self._delta("terms", changed, present)])

    def _domain(self, row: EntityEdit, values: EntityValues) -> Step | None:
        name = None
        if isinstance(row.domain, str):
            name = self._definitions.named(Domain, row.domain, is_imported=row.is_imported).name
        if name == values.domain:
            return None
        delta = _replaced("domain", values.domain, name)
        return Step(SetDomain(name), [Capability.EDIT_METADATA], [delta])

    def _properties(self, row: EntityEdit, values: EntityValues) -> Step | None:
        current, changed = values.properties(), dict[str, list[str]]()
        for name, given in row.properties.items():
            defined = self._definitions.named(PropertyDefinition, name, is_imported=row.is_imported)
            if isinstance(given, str):
                given = cells.property_values(defined, given)
            self._limits.check("values", len(given), "The number of values")
            if (checked := defined.checked(given, ())) != current.get(defined.name, []):
                changed[defined.name] = checked
        if not changed:
            return None
        if (count := sum(map(bool, (current | changed).values()))) > len(current):
            self._limits.check("properties", count, "The number of properties")
        unchecked = [None] * len(changed)
        edit = SetProperties([*changed.items()], unchecked, self._shared_properties, self._limits)
        deltas = [Delta(f"property: {n}", current.get(n, []), new) for n, new in changed.items()]
        return Step(edit, [Capability.EDIT_METADATA], deltas)

    def _certification(self, row: EntityEdit, values: EntityValues) -> Step | None:
        wanted, current = row.certification, values.certification
        if wanted is CLEAR or wanted is None:
            wanted = None
        elif current and cells.tidied(wanted.note or "") in ("", cells.tidied(current.note or "")):
            return None
        if wanted is None and current is None:
            return None
        length = len((wanted and wanted.note) or "")
        self._limits.check("description_characters", length, "The note's length")
        value = wanted and {"actor": self._caller.username, "note": wanted.note}
        delta = _replaced("certification", _certified(current), _certified(wanted))
        return Step(SetRecord(Attribute.CERTIFICATION, value), [Capability.CERTIFY], [delta])

    def _contracts(self, row: EntityEdit, values: EntityValues) -> Step | None:
        current = values.contracts
        changed = {id_: each for id_, each in row.contracts.items() if each != current.get(id_)}
        if not changed:
            return None
        self._limits.check("values", len(current | changed), "The number of contracts")
        for promise in filter(None, changed.values()):
            for text in filter(None, (promise.contract_id, promise.name, promise.version)):
                label(text, ())
            length = len(promise.data_type or "")
            self._limits.check("description_characters", length, "The type's length")
        deltas = [
            _replaced("contract", _promised(current.get(id_)), _promised(each))
            for id_, each in changed.items()
        ]
        return Step(SetPromises(changed), [Capability.EDIT_METADATA], deltas)

    def _with_unlisted(
        self,
        row: EntityEdit,
        given: dict[str, bool],
        entered: Sequence[str],
        key: Callable[[str], str],
    ) -> dict[str, bool]:
        """Add the removal of the entered members that a list lacks, if lists are to replace."""
        listed = set(map(key, given))
        unlisted = [name for name in entered if key(name) not in listed]
        if not (unlisted and any(given.values())):
            return given
        if self._options.replace:
            return given | dict.fromkeys(unlisted, False)
        self.kept_count += row.place.file is not None and not row.is_imported
        return given

    def _delta(self, name: str, changed: Mapping[str, bool], present: Sequence[str]) -> Delta:
        """Describe a set's change. Raises if the set would grow beyond the limit of its name."""
        count = sum(changed.get(each, True) for each in {*present, *changed})
        if count > len(present):
            self._limits.check(name, count, f"The number of {name}")
        removed = [each for each, is_in in changed.items() if not is_in]
        return Delta(name, removed, [each for each, is_in in changed.items() if is_in])


def _is_change(
    row: EntityEdit, name: str, is_wanted: bool, present: Sequence[str], entered: Sequence[str]
) -> bool:
    if not is_wanted:
        return name in present
    return name not in (present if row.is_imported else entered)


def _replaced(name: str, old: str | None, new: str | None) -> Delta:
    return Delta(name, [] if old is None else [old], [] if new is None else [new])


def _certified(certification: Certified | None) -> str | None:
    if certification is None:
        return None
    return f"certified: {certification.note}" if certification.note else "certified"


def _promised(promise: ContractPromise | None) -> str | None:
    if promise is None:
        return None
    return f"{promise}, as {promise.data_type}" if promise.data_type else str(promise)
