"""The functions that declare fields, with their guards, descriptions and batching.

The Strawberry classes only describe the schema. The objects that flow through it are the library's
own values, so nothing is copied on the way out.
"""

import inspect
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import wraps
from itertools import repeat
from operator import attrgetter
from typing import Annotated, Any, TypeAlias, TypeVar

import strawberry
from strawberry.schema_directive import Location

from lakegraph.model.capability import Capability
from loaders.base import CallerLoader
from resolvers.batching import FOR_ALL_PARENTS
from resolvers.context import Context, Info

T = TypeVar("T")
# The type of a mutation's `input` argument.
Input: TypeAlias = Annotated[T, strawberry.argument(description="What to change.")]


class Guard(Enum):
    """What protects a field that needs no capability."""

    VISIBLE = "It returns only what the caller sees."
    STEWARD = "Needs the `steward` role."
    ADMIN = "Needs the `platform_admin` role."


@dataclass(frozen=True)
class Declaration:
    """A field's guard and batching, kept in its metadata. The field's service enforces `needs`."""

    needs: Capability | Guard
    for_all_parents: Callable[..., Awaitable[Sequence[Any]]] | None = None


@strawberry.schema_directive(
    locations=[Location.FIELD_DEFINITION],
    description="The field resolves only where the caller has this capability on the object. "
    "Introspection does not carry applied directives, so the field's description names it too.",
)
class Needs:
    capability: Capability = strawberry.field(
        description="The capability that the caller must have."
    )


class Modelled:
    """The base of an interface whose types have the same names as the library's classes."""

    @classmethod
    def resolve_type(cls, value: object, *_: object) -> str:
        return type(value).__name__

    @classmethod
    def is_type_of(cls, value: object, *_: object) -> bool:
        return type(value).__name__ == cls.__name__


def described(description: str, **options: Any) -> Any:
    """Declare a field that is a plain attribute."""
    return strawberry.field(description=description, **options)


def argument(description: str, **options: Any) -> Any:
    """Describe an argument, inside its `Annotated` type."""
    return strawberry.argument(description=description, **options)


def optional(description: str) -> Any:
    """Declare an input field that is None when left out, with no `= null` in the schema."""
    field = strawberry.field(description=description, default=None)
    field.default_value = strawberry.UNSET
    return field


def batched_field(
    loader: type[CallerLoader[Any, Any]],
    *,
    needs: Capability | Guard,
    description: str,
    key: str | None = None,
    arguments: Callable[..., Hashable] | None = None,
) -> Any:
    """Declare a field that a loader resolves.

    The loader's key is the parent, or its attribute `key`. Where that is None, so is the field. The
    parameters of `arguments` are the field's arguments, and what it returns joins the key.
    """

    def resolve(root: object, info: Info, **values: Any) -> Any:
        subject = root if key is None else getattr(root, key)
        if subject is None:
            return None
        return info.context.loaders[loader].load(
            (subject, arguments(**values)) if arguments else subject
        )

    async def for_all_parents(context: Context, parents: list[Any], **values: Any) -> Sequence[Any]:
        subjects = parents if key is None else list(map(attrgetter(key), parents))
        wanted = dict.fromkeys(subjects)
        wanted.pop(None, None)
        if not wanted:
            return subjects
        keys = list(zip(wanted, repeat(arguments(**values))) if arguments else wanted)
        results = await context.loaders[loader].load_all(keys)
        if len(wanted) == len(subjects):
            return results
        return list(map(dict(zip(wanted, results, strict=True)).get, subjects))

    parameters = [*inspect.signature(resolve).parameters.values()][:2]
    parameters += inspect.signature(arguments).parameters.values() if arguments else ()
    resolve.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    resolve.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return _guarded_field(Declaration(needs, for_all_parents), description, resolver=resolve)


def root_field(
    graphql_type: Any, *, needs: Capability | Guard, **options: Any
) -> Callable[[Any], Any]:
    """Declare a root field with its own resolver. Inside a list, that would be slow.

    The resolver's docstring, as one paragraph, is the field's description.
    """

    def declare(resolver: Any) -> Any:
        description = " ".join((resolver.__doc__ or "").split())
        return _guarded_field(
            Declaration(needs), description, resolver=resolver, graphql_type=graphql_type, **options
        )

    return declare


def mutation(payload: Any = None, *, needs: Capability | Guard) -> Callable[[Any], Any]:
    """Declare a root field that writes. Its type is `payload` or its return type, and nullable.

    The loaders are cleared after it, so that the rest of the request reads what it wrote.
    """

    def declare(resolver: Any) -> Any:
        @wraps(resolver)
        async def resolve(root: object, info: Info, **arguments: Any) -> Any:
            try:
                return await resolver(root, info, **arguments)
            finally:
                info.context.loaders.clear()

        graphql_type = payload or resolver.__annotations__["return"]
        return root_field(graphql_type | None, needs=needs)(resolve)

    return declare


def _guarded_field(declaration: Declaration, description: str, **options: Any) -> Any:
    needs = declaration.needs
    if isinstance(needs, Capability):
        description += f" Needs the `{needs}` capability."
        options["directives"] = [Needs(capability=needs)]
    elif needs is not Guard.VISIBLE:
        description += f" {needs.value}"
    metadata = {Declaration: declaration, FOR_ALL_PARENTS: declaration.for_all_parents}
    field = strawberry.field(description=description, metadata=metadata, **options)
    for each in field.arguments:
        # Left out is None to the resolver, and the schema should not say `= null`.
        if each.default is None:
            each.default = strawberry.UNSET
    return field
