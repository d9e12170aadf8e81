"""The directives that a client can put in a query."""

import strawberry
from graphql import DirectiveLocation, FieldNode, GraphQLError

from lakegraph.model.errors import Unsupported

_NAME = "ifSupported"


# Strawberry's own directives for queries would wrap every resolver in a middleware.
@strawberry.schema_directive(
    name=_NAME,
    locations=[DirectiveLocation.FIELD],  # type: ignore[list-item]
    description="Where an object's type or format does not offer this field, it is null with no "
    "UNSUPPORTED error. Every other error is still reported, and so is any of a root field.",
)
class IfSupported:
    pass


def is_waived(error: GraphQLError) -> bool:
    """Tell whether the query has asked, with `@ifSupported`, not to be given this error."""
    if not isinstance(error.original_error, Unsupported) or len(error.path or ()) < 2:
        return False
    return bool(error.nodes) and all(
        isinstance(node, FieldNode) and any(d.name.value == _NAME for d in node.directives or ())
        for node in error.nodes or ()
    )
