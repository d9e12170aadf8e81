"""Reads OpenMetadata's CSV exports: of a service, database or schema, a table, or a glossary."""

import re
from collections.abc import Mapping, Sequence

from lakegraph.exchange import cells
from lakegraph.exchange.formats.collecting import Collector
from lakegraph.exchange.formats.grids import GridReader, Row
from lakegraph.model.annotations import Owner
from lakegraph.model.bulk_edits import Certified, DefinitionEdit, EntityEdit
from lakegraph.model.errors import BadInput
from lakegraph.model.paths import qualified_name, split_name
from lakegraph.model.vocabulary import GlossaryTerm

_HTML = re.compile(r"<(p|h[1-6]|ul|ol|pre|table|blockquote|div)[\s>]")
_OLD_OWNER = re.compile(r"\b(user|team);")
_ENTITY_TYPES = ("database", "databaseschema", "table", "column")
_TABLE_DEPTH = 3
# The engine knows these itself, so nothing is lost with them.
_TYPES = {"columndatatypedisplay", "columndatatype", "columnarraydatatype", "columndatalength"}
_ASSET = {"name", "description", "owner", "owners", "tags", "glossaryterms", "tiers"}
_ASSET |= {"certification", "domain", "domains", "entitytype", "fullyqualifiedname", *_TYPES}
_COLUMN = {"columnname", "columnfullyqualifiedname", "columndescription", "columntags"}
_COLUMN |= {"columnglossaryterms", *_TYPES}
_TERM = {"parent", "name", "displayname", "description", "synonyms", "relatedterms"}
_TERM |= {"owner", "owners", "reviewers"}


def _is_glossary(titles: Mapping[str, str]) -> bool:
    return titles.keys() >= {"parent", "name", "synonyms"}


def _is_table(titles: Mapping[str, str]) -> bool:
    names = titles.keys() & {"columnname", "columnfullyqualifiedname"}
    return bool(names) and "columndescription" in titles and "name" not in titles


def _is_assets(titles: Mapping[str, str]) -> bool:
    return titles.keys() >= {"name", "displayname", "glossaryterms"}


def _read_asset(collector: Collector, row: Row) -> None:
    given = row.cells
    if (type_ := given.get("entitytype", "table")).lower() not in _ENTITY_TYPES:
        collector.leave_out([type_])
        return
    if full_name := given.get("fullyqualifiedname"):
        # The service comes first, and stands for no level of the tree.
        path = split_name(full_name)[1:]
        path = (*collector.within, *path[len(collector.within) :])
    else:
        path = (*_container(collector), _required(given, "name"))
    edit = _edit(collector, row.line, path, given.get("description"))
    edit.tags = _tags(given.get("tags"), given.get("tiers"))
    edit.terms = _names(given.get("glossaryterms"))
    edit.owners = dict.fromkeys(map(cells.owner_text, _owners(given, "owner", "owners")), True)
    domains = list(_names(given.get("domains"), given.get("domain")))
    edit.domain, others = next(iter(domains), None), domains[1:]
    if level := given.get("certification"):
        edit.certification = Certified(level.removeprefix("Certification."))
    collector.leave_out([*row.others(_ASSET), *["a further domain"] * len(others)])
    collector.add(edit)


def _read_column(collector: Collector, row: Row) -> None:
    given = row.cells
    path = split_name(given.get("columnfullyqualifiedname") or _required(given, "columnname"))
    # A whole name is of the service, the database, the schema, the table and the column.
    is_whole = not collector.within and path[_TABLE_DEPTH + 1 :]
    path = path[1:] if is_whole else (*_container(collector), *path)
    edit = _edit(collector, row.line, path, given.get("columndescription"))
    edit.tags = _tags(given.get("columntags"))
    edit.terms = _names(given.get("columnglossaryterms"))
    collector.leave_out(row.others(_COLUMN))
    collector.add(edit)


def _read_term(collector: Collector, row: Row) -> None:
    given = row.cells
    name, shown = _required(given, "name"), given.get("displayname")
    synonyms = _names(shown if shown != name else None, given.get("synonyms"))
    # Later releases put the kind of relation first, as in `synonym:Sales.Churn`.
    related = (re.sub(r"^\w+:", "", each) for each in _names(given.get("relatedterms")))
    details = {
        "description": _markdown(given.get("description")),
        "synonyms": [each for each in synonyms if each.casefold() != name.casefold()],
        "related": [qualified_name(split_name(each)[1:]) or each for each in related],
        "stewards": _owners(given, "owner", "owners", "reviewers"),
    }
    # A parent's name starts with the glossary's, which the file has no row for.
    ancestors = split_name(given["parent"])[1:] if "parent" in given else ()
    collector.leave_out(row.others(_TERM))
    filled = {key: value for key, value in details.items() if value}
    collector.add(DefinitionEdit(collector.place(row.line), GlossaryTerm, name, filled, ancestors))


def _edit(collector: Collector, line: int, path: Sequence[str], text: str | None) -> EntityEdit:
    if not path:
        raise BadInput("Its name has only a service.")
    edit = collector.new_edit(line, qualified_name(path[:_TABLE_DEPTH]), path[_TABLE_DEPTH:])
    edit.description, edit.is_imported = _markdown(text), True
    return edit


def _container(collector: Collector) -> Sequence[str]:
    if not collector.within:
        raise BadInput(
            "This export does not name the table, schema or catalog that it is of. "
            "Give that with --within."
        )
    return collector.within


def _required(given: Mapping[str, str], key: str) -> str:
    if key not in given:
        raise BadInput("The row has no name.")
    return given[key]


def _names(*lists: str | None) -> dict[str, bool]:
    names = (name.strip() for text in lists if text for name in text.split(";"))
    return dict.fromkeys(filter(None, names), True)


def _tags(*lists: str | None) -> dict[str, bool]:
    """Split tags such as `Tier.Tier1`, between which people also put commas."""
    return _names(*(re.sub(r",(?=[^,;]*\.)", ";", text or "") for text in lists))


def _owners(given: Mapping[str, str], *keys: str) -> list[Owner]:
    texts = _names(*(_OLD_OWNER.sub(r"\1:", given.get(key, "")) for key in keys))
    # Old releases list reviewers, who are users, by name alone.
    return [cells.stated_owner(text) or Owner.parse(f"USER:{text}") for text in texts]


def _markdown(text: str | None) -> str | None:
    """Convert a description from the HTML that OpenMetadata's editor writes."""
    if not (text and _HTML.match(text)):
        return text
    from markdownify import markdownify

    try:
        return markdownify(text, heading_style="ATX", escape_underscores=False).strip() or None
    except RecursionError:
        raise BadInput("Its description's HTML is nested too deeply.") from None


READERS = (
    GridReader(_is_glossary, _read_term),
    GridReader(_is_table, _read_column),
    GridReader(_is_assets, _read_asset),
)
