"""The id of the request that is being served. Tasks that it starts inherit it."""

from contextvars import ContextVar

REQUEST_ID_HEADER = "X-Request-Id"
REQUEST_ID: ContextVar[str | None] = ContextVar("request_id", default=None)
