"""The `get_entity` tool."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field

from gateway.mcp.replies import Part, Reply, clipped, fitting_length
from gateway.mcp.session import Json, Session
from gateway.mcp.tool import (
    NAMED,
    Arguments,
    Cursor,
    Name,
    Named,
    Tool,
    found,
    named,
    names_of,
    owners_of,
    summary_of,
)
from lakegraph.client.values import ref_of

_COLUMN = "path dataType isNullable description tags { name } glossaryTerms { name }"
OVERVIEW = f"""
query($ref: Ref!) {{ entity(ref: $ref) {{
  {NAMED} description tags {{ name }} glossaryTerms {{ name }} domain {{ name }}
  effectiveOwners {{ owner {{ kind name }} }} properties {{ definition {{ name }} values }}
  certification {{ actor at note needsReview }}
  deprecation {{ actor at note removalAt replacement {{ qualifiedName }} }}
  ... on Table {{ relationType tableFormat readableAs {{ qualifiedName }} }}
  ... on Column {{ dataType isNullable fields {{ {_COLUMN} }} }}
  ... on Asset {{ url }}
  ... on DataJob {{ schedule runs(first: 1) {{ nodes {{ state startedAt endedAt }} }} }}
  ... on DataFlow {{ schedule runs(first: 1) {{ nodes {{ state startedAt endedAt }} }} }}
}} }}"""
COLUMNS = f"""
query($ref: Ref!, $first: Int!, $after: String) {{ entity(ref: $ref) {{ ... on Dataset {{
  columns(first: $first, after: $after) {{
    pageInfo {{ hasNextPage endCursor }} nodes {{ {_COLUMN} }}
  }}
}} }} }}"""
TEXT = f"""
query($ref: Ref!, $sql: Boolean!) {{ entity(ref: $ref) {{
  {NAMED} description @skip(if: $sql)
  ... on Table {{ viewDefinition @include(if: $sql) }}
  ... on DataJob {{ sql @include(if: $sql) }}
}} }}"""
DESCRIPTION_BYTES = 1_200
PIECE_BYTES = 1_200


class GetEntity(Arguments):
    name: Name
    part: Literal["overview", "description", "sql"] = Field(
        "overview", description="`description` is the uncut text, `sql` a view's or job's SQL."
    )
    column_contains: str | None = Field(None, description="Lists only the columns so named.")
    cursor: Cursor = None


class ColumnSummary(Part):
    name: str
    type: str | None = None
    not_null: bool = False
    description: str | None = None
    tags: list[str] = []
    terms: list[str] = []


class Property(Part):
    name: str
    values: list[str]


class EntityDetails(Named, Reply):
    type: str | None = Field(None, description="A table's format and type, or a column's type.")
    not_null: bool = False
    read_as: str | None = Field(None, description="The name under which SQL can read it.")
    description: str | None = None
    domain: str | None = None
    certified: str | None = None
    deprecated: str | None = None
    url: str | None = None
    schedule: str | None = None
    last_run: str | None = None
    column_count: int | None = Field(None, description="All that the user sees.")
    owners: list[str] = Field([], description="Inherited ones too. A group is @name.")
    tags: list[str] = []
    terms: list[str] = []
    properties: list[Property] = []
    columns: list[ColumnSummary] = Field([], description="For a column, its nested fields.")
    text: list[str] = Field([], description="The description or the SQL, in pieces to be joined.")

    PAGED = ("owners", "tags", "terms", "properties", "columns", "text")


async def run(session: Session, given: GetEntity) -> EntityDetails:
    ref = {"ref": ref_of(given.name)}
    if given.part != "overview":
        data = await session.ask(TEXT, ref | {"sql": given.part == "sql"})
        entity = found(data["entity"], given.name)
        text = entity.get("description") or entity.get("viewDefinition") or entity.get("sql")
        if given.part == "sql" and not text:
            session.warn(["No SQL is known for it."])
        return EntityDetails(**named(entity), text=list(_pieces(text or "")))
    entity = found((await session.ask(OVERVIEW, ref, optional=["runs"]))["entity"], given.name)
    columns = entity.get("fields") or None
    if entity["kind"] == "DATASET":
        columns = await session.every_node(COLUMNS, ref, ["entity", "columns"], ["columns"])
        if columns == []:
            session.warn(["None of its columns is known, or visible to you."])
    wanted = (given.column_contains or "").lower()
    return EntityDetails(
        **named(entity),
        **_facts(entity),
        owners=owners_of(entity["effectiveOwners"]),
        tags=names_of(entity["tags"]),
        terms=names_of(entity["glossaryTerms"]),
        properties=[
            Property(name=each["definition"]["name"], values=each["values"])
            for each in entity["properties"]
        ],
        column_count=None if columns is None else len(columns),
        columns=[_column(each) for each in columns or () if wanted in each["path"].lower()],
    )


def _facts(entity: Json) -> dict[str, Any]:
    stored_as = " ".join(filter(None, map(entity.get, ("tableFormat", "relationType"))))
    read_as = (entity.get("readableAs") or {}).get("qualifiedName")
    facts = {
        "type": entity.get("dataType") or stored_as or None,
        "not_null": entity.get("isNullable") is False,
        "read_as": None if read_as == entity["qualifiedName"] else read_as,
        "description": entity["description"] and clipped(entity["description"], DESCRIPTION_BYTES),
        "domain": entity["domain"] and entity["domain"]["name"],
        "url": entity.get("url"),
        "schedule": entity.get("schedule"),
    }
    if certified := entity["certification"]:
        review = certified["needsReview"] and "Its columns have changed since, so it needs review"
        facts["certified"] = _statement(certified, review)
    if deprecated := entity["deprecation"]:
        use = deprecated["replacement"] and f"Use {deprecated['replacement']['qualifiedName']}"
        removal = deprecated["removalAt"] and f"To be removed on {deprecated['removalAt'][:10]}"
        facts["deprecated"] = _statement(deprecated, use, removal)
    for last in (entity.get("runs") or {}).get("nodes", ()):
        facts["last_run"] = f"{last['state']} at {last['endedAt'] or last['startedAt']}"
    return facts


def _statement(made: Json, *details: Any) -> str:
    parts = [f"By {made['actor']} on {made['at'][:10]}", *details, made["note"]]
    return ". ".join(filter(None, parts))


def _column(column: Json) -> ColumnSummary:
    return ColumnSummary(
        name=column["path"],
        type=column["dataType"] and clipped(column["dataType"], DESCRIPTION_BYTES),
        not_null=column["isNullable"] is False,
        description=summary_of(column["description"]),
        tags=names_of(column["tags"]),
        terms=names_of(column["glossaryTerms"]),
    )


def _pieces(text: str) -> Iterator[str]:
    at = 0
    while at < len(text):
        length = fitting_length(text[at : at + PIECE_BYTES], PIECE_BYTES)
        yield text[at : at + length]
        at += length


TOOL = Tool(
    "get_entity",
    "Describe a table, column or job",
    "Get the description, owners, tags, terms, certification and columns of a table, or the same "
    "of a column, schema, job or dashboard. A wide table comes in pages: `column_contains` is "
    "quicker. Long texts are cut, and `part` gives them whole.",
    GetEntity,
    EntityDetails,
    run,
)
