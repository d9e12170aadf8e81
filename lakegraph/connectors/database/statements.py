"""What is read from a statement's text."""

from sqlglot import TokenType, tokenize
from sqlglot.errors import TokenError

from lakegraph.model.errors import Unsupported


def view_body(create_view: str, dialect: str) -> str | None:
    """The query of a CREATE VIEW statement."""
    try:
        tokens = tokenize(create_view, dialect)
    except TokenError:
        return None
    ends = (token.end for token in tokens if token.token_type is TokenType.ALIAS)
    return next((create_view[end + 1 :].strip().removesuffix(";") for end in ends), None)


def require_select(sql: str) -> None:
    """For a database whose sessions cannot be made read-only for every kind of statement."""
    if not sql.startswith("SELECT "):
        raise Unsupported("The gateway sends this database nothing but a SELECT.")
