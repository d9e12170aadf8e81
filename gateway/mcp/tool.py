"""What a tool is, and the arguments and reply parts that several tools have."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from gateway.mcp.replies import Part, Reply, clipped
from gateway.mcp.session import Json, Session
from lakegraph.client.values import Owner, ref_of
from lakegraph.model.errors import NotFound

# The fields that `named` reads.
NAMED = "__typename kind urn name qualifiedName platform"
SUMMARY_BYTES = 240
RESTRICTED = "(restricted)"


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")


A = TypeVar("A", bound=Arguments)
Name = Annotated[
    str,
    Field(
        description="A URN, or a name such as catalog.schema.table or catalog.schema.table.column."
    ),
]
Cursor = Annotated[str | None, Field(description="The `next_cursor` of the previous page.")]


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    title: str
    description: str
    arguments: type[A]
    reply: type[Reply]
    run: Callable[[Session, A], Awaitable[Reply]]
    writes: bool = False


class Named(Part):
    """An entity. One that the user may not see has only its kind, and the name `(restricted)`."""

    name: str
    kind: str
    platform: str | None = None
    title: str | None = None
    urn: str | None = Field(None, description="Where there is one, pass it instead of `name`.")


def named(entity: Json) -> dict[str, Any]:
    """Return the fields of `Named`. A URN is long, so it is left out where the name will do."""
    name, qualified = entity["name"], entity["qualifiedName"]
    is_in_tree = entity["__typename"] in ("Catalog", "Schema", "Table")
    return {
        "name": qualified,
        "kind": entity["kind"],
        "platform": entity["platform"],
        "title": None if name.lower() in qualified.lower().replace('""', '"') else name,
        "urn": None if is_in_tree else entity["urn"],
    }


def named_node(node: Json) -> dict[str, Any]:
    return named(node["entity"]) if node["entity"] else {"name": RESTRICTED, "kind": node["kind"]}


def found(answer: Json | None, name: str) -> Json:
    if answer is None:
        raise NotFound(f"Nothing that you can see is called {name!r}. Try `search`.")
    return answer


async def find(session: Session, name: str) -> Json:
    query = f"query($ref: Ref!) {{ entity(ref: $ref) {{ {NAMED} }} }}"
    return found((await session.ask(query, {"ref": ref_of(name)}))["entity"], name)


def names_of(listed: Iterable[Json] | None) -> list[str]:
    return [each["name"] for each in listed or ()]


def owners_of(owners: Iterable[Json] | None) -> list[str]:
    """Spell owners or effective owners, a group being `@name`."""
    return list(dict.fromkeys(str(Owner(**each.get("owner", each))) for each in owners or ()))


def summary_of(text: str | None) -> str | None:
    return clipped(text, SUMMARY_BYTES) if text else None


class _PlainSchema(GenerateJsonSchema):
    """Leaves out titles, and the nulls that no reply has and that some models' clients refuse."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        if schema.get("default") in (None, [], ""):
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)


def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema(schema_generator=_PlainSchema)
    return {key: each for key, each in schema.items() if key not in ("title", "description")}
