"""Reads DataHub's files: the CSV of its enricher, and its business glossary."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from lakegraph.exchange import cells
from lakegraph.exchange.formats.collecting import Collector
from lakegraph.exchange.formats.documents import Entry, Lenient, Texts, entries_under
from lakegraph.exchange.formats.grids import GridReader, Row
from lakegraph.model.annotations import Owner
from lakegraph.model.bulk_edits import DefinitionEdit
from lakegraph.model.errors import BadInput
from lakegraph.model.vocabulary import GlossaryTerm
from lakegraph.sources.datahub.annotations import owner_in
from lakegraph.sources.datahub.urns import Urn, column_of, simple_urn

_COLUMNS = {"resource", "subresource", "description", "tags", "glossaryterms", "owners", "domain"}
_ONLOOKER = "an owner who only consumes or has a stake"


def _is_header(titles: Mapping[str, str]) -> bool:
    return "resource" in titles and len(titles.keys() & _COLUMNS) > 1


def _read_row(collector: Collector, row: Row) -> None:
    given = row.cells
    if not Urn.parse(resource := given.get("resource", "")):
        raise BadInput(f"`resource` must be a URN, and {resource[:200]!r} is none.")
    edit = collector.new_edit(row.line, resource, column_of(given.get("subresource")))
    edit.description, edit.is_imported = given.get("description"), True
    edit.tags = dict.fromkeys(map(_id_in, _items(given.get("tags"))), True)
    edit.terms = dict.fromkeys(map(_id_in, _items(given.get("glossaryterms"))), True)
    edit.domain = _id_in(given["domain"]) if "domain" in given else None
    owners = _owners(collector, _items(given.get("owners")), "corpuser", given.get("ownershiptype"))
    edit.owners = dict.fromkeys(map(cells.owner_text, owners), True)
    collector.leave_out(row.others(_COLUMNS))
    collector.add(edit)


CSV = GridReader(_is_header, _read_row)


def _items(cell: str | None) -> list[str]:
    """Split a list such as `[a|b]`."""
    return cells.split((cell or "").removeprefix("[").removesuffix("]"), "|")


def _id_in(text: str) -> str:
    return urn.parts[0] if (urn := Urn.parse(text)) else text


def _owners(
    collector: Collector, names: Sequence[str], urn_type: str, role: str | None
) -> Iterator[Owner]:
    for name in names:
        urn = name if Urn.parse(name) else simple_urn(urn_type, name)
        if not owner_in({"owner": urn}):
            raise BadInput(f"The owner {name[:200]!r} is neither a user nor a group.")
        if owner := owner_in({"owner": urn, "type": (role or "").upper()}):
            yield owner
        else:
            collector.leave_out([_ONLOOKER])


class _Owners(Lenient):
    users: Texts = Field(default_factory=list)
    groups: Texts = Field(default_factory=list)
    type: str | None = None


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


class _Owned(Lenient):
    owners: Annotated[list[_Owners], BeforeValidator(_listed)] = Field(default_factory=list)
    nodes: Any = None
    terms: Any = None

    def stewards(self, collector: Collector) -> list[Owner]:
        return [
            owner
            for each in self.owners
            for names, urn_type in ((each.users, "corpuser"), (each.groups, "corpGroup"))
            for owner in _owners(collector, names, urn_type, each.type)
        ]


class _Glossary(_Owned):
    version: str


class _Term(_Owned):
    """A term, or a node, which becomes the term that its members are under."""

    name: str
    description: str | None = None
    id: str | None = None
    inherits: Texts = Field(default_factory=list)
    contains: Texts = Field(default_factory=list)
    values: Texts = Field(default_factory=list)
    related_terms: Texts = Field(default_factory=list)


def read_glossary(collector: Collector, document: Entry) -> None:
    glossary = _Glossary.model_validate(document)
    if glossary.version != "1" or not (glossary.nodes or glossary.terms):
        raise BadInput("With `version`, it must be DataHub's glossary of version 1, with terms.")
    collector.leave_out(glossary.unknown_keys)
    _read_members(collector, document, (), glossary.stewards(collector))
    collector.note_omissions()


def _read_members(
    collector: Collector, parent: Entry, ancestors: Sequence[str], inherited: Sequence[Owner]
) -> None:
    for entry in (*entries_under(parent, "nodes"), *entries_under(parent, "terms")):
        with collector.reporting(entry.line):
            term = _Term.model_validate(entry)
            stewards = term.stewards(collector) if term.owners else inherited
            typed = [*term.inherits, *term.contains, *term.values]
            details = {
                "description": term.description and term.description.strip(),
                "stewards": stewards,
                "related": list(map(_id_in, [*typed, *term.related_terms])),
            }
            filled = {key: value for key, value in details.items() if value}
            place, id_ = collector.place(entry.line), term.id and _id_in(term.id)
            collector.add(DefinitionEdit(place, GlossaryTerm, term.name, filled, ancestors, id_))
            collector.leave_out([*term.unknown_keys, *["the kind of a relation"] * len(typed)])
            _read_members(collector, entry, (*ancestors, term.name), stewards)
