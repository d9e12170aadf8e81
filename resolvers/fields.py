"""How fields are declared.

The Strawberry classes only describe the schema. The objects that flow through it are the library's
own values, so nothing is copied on the way out.
"""

import inspect
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import repeat
from operator import attrgetter
from typing import Any

import strawberry
from strawberry.schema_directive import Location

from lakegraph.model.capability import Capability
from loaders.base import CallerLoader
from resolvers.batching import FOR_ALL_PARENTS
from resolvers.context import Context, Info


class Guard(Enum):
    """What protects a field that needs no capability."""

    SIGHT = "It answers with what the caller sees."
    STEWARD = "Needs the `steward` role."
    ADMIN = "Needs the `platform_admin` role."


@dataclass(frozen=True)
class Declaration:
    """Kept in a field's metadata. The service behind the field enforces `needs`."""

    needs: Capability | Guard
    for_all_parents: Callable[..., Awaitable[Sequence[Any]]] | None = None


@strawberry.schema_directive(
    locations=[Location.FIELD_DEFINITION],
    description="The field answers only where the object offers this capability to the caller. "
    "Introspection does not carry applied directives, so the field's description names it too.",
)
class Needs:
    capability: Capability = strawberry.field(description="The capability.")


class Modelled:
    """For an interface whose types are named after the library's classes."""

    @classmethod
    def resolve_type(cls, value: object, *_: object) -> str:
        return type(value).__name__

    @classmethod
    def is_type_of(cls, value: object, *_: object) -> bool:
        return type(value).__name__ == cls.__name__


def described(description: str, **options: Any) -> Any:
    """A plain attribute."""
    return strawberry.field(description=description, **options)


def optional(description: str) -> Any:
    """An input field that is None when left out, with no `= null` in the schema."""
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
    """A field that a loader answers.

    The loader's key is the parent, or its attribute `key`; where that is None, so is the field.
    The parameters of `arguments` are the field's arguments, and what it returns joins the key.
    """

    def resolve(root: object, info: Info, **given: Any) -> Any:
        subject = root if key is None else getattr(root, key)
        if subject is None:
            return None
        return info.context.loaders[loader].load(
            (subject, arguments(**given)) if arguments else subject
        )

    async def for_all_parents(context: Context, parents: list[Any], **given: Any) -> Sequence[Any]:
        subjects = parents if key is None else list(map(attrgetter(key), parents))
        wanted = dict.fromkeys(subjects)
        wanted.pop(None, None)
        if not wanted:
            return subjects
        keys = list(zip(wanted, repeat(arguments(**given))) if arguments else wanted)
        answers = await context.loaders[loader].load_all(keys)
        if len(wanted) == len(subjects):
            return answers
        return list(map(dict(zip(wanted, answers, strict=True)).get, subjects))

    parameters = [*inspect.signature(resolve).parameters.values()][:2]
    parameters += inspect.signature(arguments).parameters.values() if arguments else ()
    resolve.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    resolve.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return _declared(Declaration(needs, for_all_parents), description, resolver=resolve)


def root_field(
    graphql_type: Any, *, needs: Capability | Guard, description: str, **options: Any
) -> Callable[[Any], Any]:
    """A resolver of its own, for a root type. In a list, that would be slow."""
    return lambda resolver: _declared(
        Declaration(needs), description, resolver=resolver, graphql_type=graphql_type, **options
    )


def _declared(declaration: Declaration, description: str, **options: Any) -> Any:
    needs = declaration.needs
    if isinstance(needs, Capability):
        description += f" Needs the `{needs}` capability."
        options["directives"] = [Needs(capability=needs)]
    elif needs is not Guard.SIGHT:
        description += f" {needs.value}"
    metadata = {Declaration: declaration, FOR_ALL_PARENTS: declaration.for_all_parents}
    field = strawberry.field(description=description, metadata=metadata, **options)
    for argument in field.arguments:
        # Left out is None to the resolver, and the schema should not say `= null`.
        if argument.default is None:
            argument.default = strawberry.UNSET
    return field
