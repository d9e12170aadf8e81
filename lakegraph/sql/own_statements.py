"""Marks the gateway's own statements, so that a query log does not count them as usage."""

# What the gateway calls itself to an engine: Trino's `source`, PostgreSQL's `application_name`.
CLIENT_NAME = "lakegraph"
_MARK = f"/* sent by {CLIENT_NAME} */"


def marked_as_own(sql: str) -> str:
    """Append a marker comment, for query logs that keep a statement's text but not its client."""
    return f"{sql} {_MARK}"


def is_own_statement(sql: str, client: str | None) -> bool:
    return client == CLIENT_NAME or sql.rstrip().endswith(_MARK)
