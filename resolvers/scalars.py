"""The scalars that GraphQL lacks."""

from datetime import UTC, datetime
from typing import NewType

import strawberry
from strawberry.types.scalar import ScalarDefinition

BigInt = NewType("BigInt", int)
Json = NewType("Json", object)
Representation = NewType("Representation", object)


def _instant(text: str) -> datetime:
    instant = datetime.fromisoformat(text)
    if instant.tzinfo is None:
        raise ValueError("An instant needs an offset, as in 2026-01-31T09:00:00Z.")
    return instant.astimezone(UTC)


def _big_int(value: object) -> int:
    if type(value) is not int or not -(2**63) <= value < 2**63:
        raise ValueError("A BigInt is a whole number of at most 64 bits.")
    return value


SCALARS: dict[object, ScalarDefinition] = {
    datetime: strawberry.scalar(
        name="DateTime",
        description="An instant, RFC 3339, always in UTC with its offset written out.",
        serialize=lambda instant: instant.astimezone(UTC).isoformat(),
        parse_value=_instant,
    ),
    BigInt: strawberry.scalar(
        name="BigInt",
        description="A whole number beyond 32 bits, as a JSON number.",
        serialize=int,
        parse_value=_big_int,
    ),
    Json: strawberry.scalar(name="JSON", description="Any JSON value."),
    Representation: strawberry.scalar(
        name="_Any", description="A federation router's reference to one entity, as an object."
    ),
}
