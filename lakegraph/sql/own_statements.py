"""Marks the gateway's statements, so that a query log does not count them as use."""

# What the gateway calls itself to an engine: Trino's `source`, PostgreSQL's `application_name`.
CLIENT_NAME = "lakegraph"
_MARK = f"/* sent by {CLIENT_NAME} */"


def marked_as_own(sql: str) -> str:
    """For the logs that keep a statement's text and not its client."""
    return f"{sql} {_MARK}"


def is_own_statement(sql: str, client: str | None) -> bool:
    return client == CLIENT_NAME or sql.rstrip().endswith(_MARK)
