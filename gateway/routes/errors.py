"""The one place where a failure becomes the error that a caller reads.

Unexpected failures are logged and masked.
"""

import logging
import re
import uuid
from collections.abc import Mapping
from typing import Any

from graphql import FieldNode, GraphQLError
from starlette.requests import HTTPConnection
from strawberry.schema.exceptions import InvalidOperationTypeError

from lakegraph.model.errors import (
    BadInput,
    DependencyUnavailable,
    LakegraphError,
    for_operator,
)
from lakegraph.runtime.telemetry import REQUEST_ID_HEADER

_REQUEST_ID = re.compile(r"[A-Za-z0-9._:-]{1,128}")
# The error for an invalid input object quotes all of it, and its other fields may be secrets.
_ECHOED_OBJECT = re.compile(r", found:? [\[{].*", re.DOTALL)

log = logging.getLogger(__name__)


class ErrorReport:
    """Formats the errors of one request. An error that fails many fields is logged once."""

    def __init__(self, request: HTTPConnection) -> None:
        given = request.headers.get(REQUEST_ID_HEADER, "")
        self.request_id = given if _REQUEST_ID.fullmatch(given) else uuid.uuid4().hex
        self._logged: set[BaseException] = set()
        self.codes: set[str] = set()

    def entry(self, error: BaseException) -> dict[str, Any]:
        shown = self.shown(error)
        self.codes.add(shown.code.value)
        extensions = {
            "code": shown.code,
            "retryable": shown.retryable,
            "requestId": self.request_id,
        }
        return {"message": shown.message, "extensions": extensions | shown.details}

    def graphql_entry(self, error: GraphQLError) -> Mapping[str, Any]:
        cause = error.original_error or error
        if isinstance(cause, InvalidOperationTypeError):
            cause = BadInput("A mutation needs an HTTP POST.")
        elif not isinstance(cause, LakegraphError) and _is_about_the_request(error):
            cause = BadInput(_ECHOED_OBJECT.sub(".", error.message))
        return {**error.formatted, **self.entry(cause)}

    def shown(self, error: BaseException) -> LakegraphError:
        is_new = error not in self._logged
        self._logged.add(error)
        if not isinstance(error, LakegraphError):
            if is_new:
                log.error("Request %s failed unexpectedly", self.request_id, exc_info=error)
            return LakegraphError("Something went wrong in the gateway. Its log has the details.")
        if is_new and isinstance(error, DependencyUnavailable):
            log.warning("Request %s: %s", self.request_id, for_operator(error))
        return error


def _is_about_the_request(error: GraphQLError) -> bool:
    """Check whether the error is about syntax, validation, or a variable's or argument's value."""
    if error.path is None:
        return bool(error.nodes) or isinstance(error.original_error, GraphQLError | None)
    return not all(isinstance(node, FieldNode) for node in error.nodes or ())
