"""The requests that the explorer sends, read from its source so that they stay the same."""

import re
from typing import Any

from benchmarks.servers import ROOT, Ask

_SOURCE = "".join(file.read_text() for file in (ROOT / "explorer/src").rglob("*.ts*"))
# Each operation and fragment, by name.
_DEFINITIONS = {
    name: text for text, name in re.findall(r"graphql\(`\s*(\w+ (\w+)[^`]*)`\)", _SOURCE)
}


def operation(name: str, **variables: Any) -> Ask:
    return Ask(_with_fragments(_DEFINITIONS[name]), variables)


def _with_fragments(text: str) -> str:
    included: set[str] = set()
    while missing := set(re.findall(r"\.\.\.(\w+)", text)) - included:
        text += "".join(_DEFINITIONS[name] for name in sorted(missing))
        included |= missing
    return text


def _as_one_query(variables: str, *names: str) -> str:
    selections = (_DEFINITIONS[name].partition("{")[2].rpartition("}")[0] for name in names)
    return _with_fragments(f"query({variables}) {{ {''.join(selections)} }}")


_TABLE_PAGE = _as_one_query(
    "$urn: String!, $after: String, $hasLineage: Boolean! = true, $hasQuality: Boolean! = true",
    *("Entity", "About", "Columns", "TableSummary"),
)


def table_page(urn: str) -> Ask:
    """Return the header, metadata, columns and summary of a table's page, as one request."""
    return Ask(_TABLE_PAGE, {"urn": urn})


def graph(urn: str) -> Ask:
    scope = {"direction": "BOTH", "depth": 3, "collapseJobs": False, "maxNodes": 1000}
    return operation("Lineage", urn=urn, **scope)


def search(text: str) -> Ask:
    return operation("Search", text=text, filter={}, values=12)


def describe(urn: str, description: str) -> Ask:
    return operation("SetDescription", input={"ref": {"urn": urn}, "description": description})
