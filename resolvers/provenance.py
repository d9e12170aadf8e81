"""Where an entity's metadata came from, and what data contracts promise of it."""

import strawberry

from lakegraph.model.provenance import OriginKind
from resolvers.enums import publish
from resolvers.fields import described
from resolvers.vocabulary import Owner

ORIGINS = "Each edit or source that gives it. An edit comes first."

publish(
    OriginKind,
    "How a value came to an entity.",
    EDIT="A person entered it here.",
    SOURCE_EDIT="A person wrote this description in the source's own tool, such as DataHub.",
    COMMENT="It is the table's or column's comment, in its engine or its schema.",
    SOURCE="A source reported it.",
)


@strawberry.type(description="Where one value came from.")
class ValueOrigin:
    kind: OriginKind = described("Whether a person entered it, or a system reported it.")
    source: str | None = described("The source's name, for SOURCE and SOURCE_EDIT.")


@strawberry.type(description="One of an entity's tags, and where it came from.")
class TagOrigins:
    name: str = described("The tag's name.")
    origins: list[ValueOrigin] = described(ORIGINS)


@strawberry.type(description="One of an entity's own owners, and where that came from.")
class OwnerOrigins:
    owner: Owner = described("The user or group.")
    origins: list[ValueOrigin] = described(ORIGINS)


@strawberry.type(description="Where an entity's description, tags and owners came from.")
class Provenance:
    description: ValueOrigin | None = described(
        "Of the description that shows. Null if it has none."
    )
    tags: list[TagOrigins] = described("One for each of `tags`, in that order.")
    owners: list[OwnerOrigins] = described("One for each of `owners`, in that order.")


@strawberry.type(description="A data contract's promise that a table or column exists.")
class ContractPromise:
    contract_id: str = described("The `id` in the contract's file.")
    name: str | None = described("The contract's name, if it has one.")
    version: str = described("The version of the contract that was applied last.")
    data_type: str | None = described("The physical type that it promises of a column, if any.")
