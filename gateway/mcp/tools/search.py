"""The `search` tool."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field, PrivateAttr

from gateway.mcp.replies import Reply
from gateway.mcp.session import Session
from gateway.mcp.tool import (
    NAMED,
    Arguments,
    Cursor,
    Named,
    Tool,
    find,
    named,
    names_of,
    owners_of,
    summary_of,
)
from lakegraph.client.results import gaps_in
from lakegraph.client.values import owner_filter, ref_of

QUERY = f"""
query($text: String!, $filter: SearchFilter, $first: Int!, $after: String) {{
  search(text: $text, filter: $filter, first: $first, after: $after) {{
    totalCount totalIsExact truncated pageInfo {{ hasNextPage }}
    edges {{ cursor node {{
      matchedColumns {{ path }}
      entity {{
        {NAMED} description tags {{ name }} effectiveOwners {{ owner {{ kind name }} }}
        certification {{ at }} deprecation {{ at }}
      }}
    }} }}
  }}
}}"""
Kind = Literal[
    "CATALOG", "SCHEMA", "DATASET", "DATA_JOB", "DATA_FLOW", "CHART", "DASHBOARD", "ML_ASSET"
]


class Search(Arguments):
    text: str = Field("", description="A few words, all of which must match. Blank matches all.")
    kinds: list[Kind] = Field([], description="A column is found as a match of its DATASET.")
    platforms: list[str] = Field([], description="Such as trino, kafka or superset.")
    tags: list[str] = []
    owners: list[str] = []
    terms: list[str] = Field([], description="Glossary terms.")
    domains: list[str] = []
    within: str | None = Field(None, description="A catalog, or catalog.schema.")
    certified: bool | None = None
    limit: int = Field(10, ge=1, le=100)
    cursor: Cursor = None


class Hit(Named):
    description: str | None = None
    tags: list[str] = []
    owners: list[str] = []
    certified: bool = False
    deprecated: bool = False
    matched_columns: list[str] = []


class Hits(Reply):
    total: int = Field(description="On all pages.")
    total_is_lower_bound: bool = False
    results: list[Hit] = []

    PAGED = ("results",)
    # The search has its own cursors, one for each result.
    _cursors: list[str] = PrivateAttr()
    _has_next_page: bool = PrivateAttr()

    def start(self, cursor: str | None, items: Sequence[Any]) -> int:
        return 0

    def continuation(self, items: Sequence[Any], end: int) -> tuple[str, str] | None:
        if end and (end < len(items) or self._has_next_page):
            return "More `results`", self._cursors[end - 1]
        return None


async def run(session: Session, given: Search) -> Hits:
    filters = given.model_dump(exclude={"text", "limit", "cursor"})
    filters["owners"] = list(map(owner_filter, given.owners))
    filters["within"] = ref_of(given.within) if given.within else None
    if given.within:
        # The search would take a misspelt name for an empty schema.
        await find(session, given.within)
    paging = {"first": min(given.limit, session.limits.page_size), "after": given.cursor}
    page = (await session.ask(QUERY, {"text": given.text, "filter": filters, **paging}))["search"]
    session.warn(gaps_in(page))
    results = [
        Hit(
            **named(entity := edge["node"]["entity"]),
            description=summary_of(entity["description"]),
            tags=names_of(entity["tags"]),
            owners=owners_of(entity["effectiveOwners"]),
            certified=bool(entity["certification"]),
            deprecated=bool(entity["deprecation"]),
            matched_columns=[column["path"] for column in edge["node"]["matchedColumns"]],
        )
        for edge in page["edges"]
    ]
    is_bound = not page["totalIsExact"]
    reply = Hits(total=page["totalCount"], total_is_lower_bound=is_bound, results=results)
    reply._cursors = [edge["cursor"] for edge in page["edges"]]
    reply._has_next_page = page["pageInfo"]["hasNextPage"]
    return reply


TOOL = Tool(
    "search",
    "Search the catalog",
    "Find tables, jobs and dashboards by the words in their names, descriptions, columns, tags "
    "and terms, best first. With no text it lists: `within` and `kinds` give a schema's tables. "
    "A result passes a filter by having any of its values.",
    Search,
    Hits,
    run,
)
