"""The `get_usage` tool."""

from pydantic import Field

from gateway.mcp.replies import Part, Reply
from gateway.mcp.session import Session
from gateway.mcp.tool import NAMED, Arguments, Cursor, Name, Named, Tool, found, named
from lakegraph.client.values import ref_of
from lakegraph.model.errors import BadInput

QUERY = f"""
query($ref: Ref!, $first: Int!) {{ entity(ref: $ref) {{
  {NAMED}
  ... on Dataset {{ usage {{ ...Usage }} }}
  ... on Column {{ usage {{ ...Usage }} }}
}} }}
fragment Usage on Usage {{
  queryCount userCount lastQueriedAt uncertainCount observed {{ start end days }}
  frequentQueries(first: $first) {{ sql queryCount userCount }}
  joinedWith(first: $first) {{ queryCount dataset {{ {NAMED} }} }}
}}"""
NOT_RECORDED = (
    "No query log covers it, so its use is unknown. That does not mean that it is unused."
)


class GetUsage(Arguments):
    name: Name
    limit: int = Field(10, ge=1, le=100, description="How many queries, and how many joins.")
    cursor: Cursor = None


class Join(Named):
    query_count: int


class Query(Part):
    sql: str = Field(description="With ? for each literal.")
    query_count: int
    user_count: int


class Usage(Named, Reply):
    observed: str | None = Field(None, description="Nothing is known outside this period.")
    query_count: int | None = None
    user_count: int | None = None
    last_queried_at: str | None = None
    joined_with: list[Join] = []
    queries: list[Query] = []

    PAGED = ("joined_with", "queries")


async def run(session: Session, given: GetUsage) -> Usage:
    # One more than is shown tells whether there are more.
    limit = min(given.limit, session.limits.page_size - 1)
    data = await session.ask(QUERY, {"ref": ref_of(given.name), "first": limit + 1})
    entity = found(data["entity"], given.name)
    if "usage" not in entity:
        raise BadInput(f"A {entity['kind']} has no usage. Name a dataset or a column.")
    if (usage := entity["usage"]) is None:
        session.warn([NOT_RECORDED])
        return Usage(**named(entity))
    queries, joins, period = usage["frequentQueries"], usage["joinedWith"], usage["observed"]
    for what, listed in (("queries", queries), ("joins", joins)):
        if len(listed) > limit:
            session.warn([f"Only the {limit} most frequent {what} are listed. Raise `limit`."])
    if uncertain := usage["uncertainCount"]:
        session.warn([f"{uncertain:,} more queries read its table, by columns that are not known."])
    return Usage(
        **named(entity),
        observed=f"{period['days']:,} days, from {period['start'][:10]} to {period['end'][:10]}",
        query_count=usage["queryCount"],
        user_count=usage["userCount"],
        last_queried_at=usage["lastQueriedAt"],
        joined_with=[
            Join(**named(j["dataset"]), query_count=j["queryCount"]) for j in joins[:limit]
        ],
        queries=[
            Query(sql=each["sql"], query_count=each["queryCount"], user_count=each["userCount"])
            for each in queries[:limit]
        ],
    )


TOOL = Tool(
    "get_usage",
    "See common queries and joins",
    "See how much a table or column is read, the tables that it is most often joined with, and "
    "its most frequent queries, which show the join keys and filters. Use it before writing SQL.",
    GetUsage,
    Usage,
    run,
)
