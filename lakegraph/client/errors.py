"""An exception for each of the API's error codes, and the warning for an incomplete answer."""

import warnings
from collections.abc import Iterable, Mapping
from inspect import currentframe
from itertools import takewhile
from traceback import walk_stack
from typing import Any


class LakegraphError(Exception):
    """A failed request. It is raised itself for `INTERNAL`, and for a code that is newer."""

    code = "INTERNAL"

    def __init__(self, message: str, extensions: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.message = message
        # All that the server said about the error, such as `inputPath` and `limit`.
        self.extensions = dict(extensions or {})
        self.code = self.extensions.get("code", self.code)
        self.retryable: bool = self.extensions.get("retryable", False)
        # The id under which the server's log has the details.
        self.request_id: str | None = self.extensions.get("requestId")


class Unauthenticated(LakegraphError):
    code = "UNAUTHENTICATED"


class Forbidden(LakegraphError):
    code = "FORBIDDEN"


class NotFound(LakegraphError):
    """Nothing that the caller may see has the name. Hidden and missing things look alike."""

    code = "NOT_FOUND"


class ReservedSchema(LakegraphError):
    code = "RESERVED_SCHEMA"


class Unsupported(LakegraphError):
    code = "UNSUPPORTED"


class BadInput(LakegraphError):
    code = "BAD_INPUT"

    @property
    def candidates(self) -> list[str]:
        """The URNs that an ambiguous name could mean."""
        return list(self.extensions.get("candidates", ()))


class Conflict(LakegraphError):
    code = "CONFLICT"


class LimitExceeded(LakegraphError):
    code = "LIMIT_EXCEEDED"


class RateLimited(LakegraphError):
    code = "RATE_LIMITED"


class Timeout(LakegraphError):
    code = "TIMEOUT"


class Cancelled(LakegraphError):
    code = "CANCELLED"


class DependencyUnavailable(LakegraphError):
    """An engine, the store or the issuer did not answer the server."""

    code = "DEPENDENCY_UNAVAILABLE"


class Unreachable(LakegraphError):
    """No Lakegraph server answered. An edit that was sent may have been applied."""

    code = "UNREACHABLE"


class IncompleteResult(UserWarning):
    """An answer may lack something, because it was cut short or something did not answer."""


_BY_CODE = {each.code: each for each in LakegraphError.__subclasses__()}


def error_from(entry: Mapping[str, Any]) -> LakegraphError:
    """Build the exception for one entry of a reply's `errors`."""
    extensions = entry.get("extensions") or {}
    return _BY_CODE.get(extensions.get("code", ""), LakegraphError)(entry["message"], extensions)


def not_found(name: str, what: str = "Nothing") -> NotFound:
    return NotFound(f"{what} that you can see is called {name!r}.")


def warn_incomplete(messages: Iterable[str]) -> None:
    for message in messages:
        # Python shows a warning once for each line, so it must be the line of the client's user.
        frames = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
        own = sum(1 for _ in takewhile(lambda name: name.startswith("lakegraph.client."), frames))
        warnings.warn(message, IncompleteResult, stacklevel=own + 1)
