"""Expected failures. Each has a stable code, and a message that is safe to show to the caller."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import ClassVar, TypeAlias, TypeVar

K = TypeVar("K")
T = TypeVar("T")
InputPath: TypeAlias = Sequence[str | int]


class ErrorCode(StrEnum):
    UNAUTHENTICATED = "UNAUTHENTICATED"
    FORBIDDEN = "FORBIDDEN"
    NOT_FOUND = "NOT_FOUND"
    RESERVED_SCHEMA = "RESERVED_SCHEMA"
    UNSUPPORTED = "UNSUPPORTED"
    BAD_INPUT = "BAD_INPUT"
    CONFLICT = "CONFLICT"
    LIMIT_EXCEEDED = "LIMIT_EXCEEDED"
    RATE_LIMITED = "RATE_LIMITED"
    TIMEOUT = "TIMEOUT"
    CANCELLED = "CANCELLED"
    DEPENDENCY_UNAVAILABLE = "DEPENDENCY_UNAVAILABLE"
    INTERNAL = "INTERNAL"


class LakegraphError(Exception):
    """The base class of all expected failures. Its message and `details` are shown to callers."""

    code: ClassVar[ErrorCode] = ErrorCode.INTERNAL

    def __init__(self, message: str, *, retryable: bool = False, **details: object) -> None:
        super().__init__(message)
        self.message = message
        self.retryable = retryable
        self.details = {name: value for name, value in details.items() if value}


class Unauthenticated(LakegraphError):
    code = ErrorCode.UNAUTHENTICATED


class Forbidden(LakegraphError):
    code = ErrorCode.FORBIDDEN


class CannotActAs(Forbidden):
    """An engine refused to let the gateway act as a user. That says nothing of their rights."""


class TokenNotForwarded(CannotActAs):
    """An engine wants the caller's own token, and this one may not leave the gateway."""

    def __init__(self) -> None:
        super().__init__(
            "An engine here is sent each user's own token, and MCP forbids passing that on. Have "
            'the operator set identity = "exchange" or "impersonate" for it.'
        )


class NotFound(LakegraphError):
    code = ErrorCode.NOT_FOUND


class ReservedSchema(LakegraphError):
    code = ErrorCode.RESERVED_SCHEMA


class Unsupported(LakegraphError):
    code = ErrorCode.UNSUPPORTED


class Conflict(LakegraphError):
    code = ErrorCode.CONFLICT


class Cancelled(LakegraphError):
    code = ErrorCode.CANCELLED


class Timeout(LakegraphError):
    code = ErrorCode.TIMEOUT

    def __init__(self, message: str) -> None:
        super().__init__(f"{message} The query was ended.", retryable=True)


class RateLimited(LakegraphError):
    code = ErrorCode.RATE_LIMITED

    def __init__(self, message: str, retry_after: int = 0) -> None:
        """`retry_after` is in seconds, or 0 if it is unknown."""
        super().__init__(message, retryable=True, retryAfter=retry_after)


class BadInput(LakegraphError):
    """The caller's input is invalid. `at` is the path to the wrong value in that input."""

    code = ErrorCode.BAD_INPUT

    def __init__(self, message: str, at: InputPath = (), candidates: Sequence[str] = ()) -> None:
        super().__init__(message, inputPath=list(at), candidates=list(candidates))
        self.at = tuple(at)
        self.candidates = tuple(candidates)

    def under(self, *path: str | int) -> "BadInput":
        """Return the same error, with `path` put in front of its input path."""
        return BadInput(self.message, (*path, *self.at), self.candidates)


class BadConfig(BadInput):
    """The configuration is invalid. The message is for operators, and may name files and hosts."""


class LimitExceeded(LakegraphError):
    """Something is over one of the configured `Limits`. The error names the limit."""

    code = ErrorCode.LIMIT_EXCEEDED

    def __init__(self, what: str, limit: str, maximum: int) -> None:
        super().__init__(f"{what} is over the limit of {maximum:,} ({limit}).", limit=limit)


class DependencyUnavailable(LakegraphError):
    """An engine, the store or another dependency failed.

    `cause` is for the log and the operator: it may name what the caller must not see.
    """

    code = ErrorCode.DEPENDENCY_UNAVAILABLE

    def __init__(
        self, dependency: str, message: str, *, cause: object = "", retryable: bool = True
    ) -> None:
        super().__init__(message, retryable=retryable, dependency=dependency)
        self.cause = str(cause)


class StoreFull(DependencyUnavailable):
    """The store's disk has no room left. Reads still work."""

    def __init__(self, cause: object = "") -> None:
        super().__init__("store", "The store's disk is full.", cause=cause)


class BrokenTable(DependencyUnavailable):
    """The engine is up, but lists no columns for this one table."""

    def __init__(self, engine: str) -> None:
        super().__init__(engine, f"The engine {engine} cannot open this table.")


class StatementFailed(DependencyUnavailable):
    """The engine is up, but could not run this statement."""

    def __init__(self, engine: str, error_name: str, cause: str, *, retryable: bool = True) -> None:
        message = f"The engine {engine} could not read this from its catalog."
        super().__init__(engine, message, cause=f"{error_name}: {cause}", retryable=retryable)
        self.error_name = error_name


class CredentialsRefused(DependencyUnavailable):
    """A dependency refused the gateway's credentials, which retrying will not fix."""

    def __init__(self, dependency: str, *, cause: object = "") -> None:
        message = f"{dependency} refused the credentials that the gateway sent."
        super().__init__(dependency, message, cause=cause, retryable=False)


# The result for one item of a batch: a value, or an error that fails that item alone.
Outcome: TypeAlias = T | LakegraphError


def unwrap(outcome: Outcome[T]) -> T:
    if isinstance(outcome, LakegraphError):
        raise outcome.with_traceback(None)
    return outcome


async def outcome_of(work: Awaitable[T]) -> Outcome[T]:
    try:
        return await work
    except LakegraphError as error:
        return error


def split_errors(outcomes: Mapping[K, Outcome[T]]) -> tuple[dict[K, T], dict[K, LakegraphError]]:
    """Split a batch's outcomes into the values and the errors."""
    values: dict[K, T] = {}
    errors: dict[K, LakegraphError] = {}
    for key, each in outcomes.items():
        if isinstance(each, LakegraphError):
            errors[key] = each
        else:
            values[key] = each
    return values, errors


def attempt(step: Callable[[T], K], outcome: Outcome[T]) -> Outcome[K]:
    """Apply `step` to one item of a batch. An earlier or a new error is returned, not raised."""
    if isinstance(outcome, LakegraphError):
        return outcome
    try:
        return step(outcome)
    except LakegraphError as error:
        return error


@contextmanager
def input_at(*path: str | int) -> Iterator[None]:
    """Put `path` in front of the `inputPath` of any `BadInput` that is raised in the block."""
    try:
        yield
    except BadInput as error:
        raise error.under(*path) from None


def for_operator(error: LakegraphError) -> str:
    cause = error.cause if isinstance(error, DependencyUnavailable) else ""
    return f"{error.message} ({cause})" if cause else error.message
