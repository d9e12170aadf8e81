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
        """`retry_after` is in seconds, where they are known."""
        super().__init__(message, retryable=True, retryAfter=retry_after)


class BadInput(LakegraphError):
    code = ErrorCode.BAD_INPUT

    def __init__(self, message: str, at: InputPath = (), candidates: Sequence[str] = ()) -> None:
        super().__init__(message, inputPath=list(at), candidates=list(candidates))
        self.at = tuple(at)
        self.candidates = tuple(candidates)

    def under(self, *path: str | int) -> "BadInput":
        """The same error, as seen from the input that holds this one."""
        return BadInput(self.message, (*path, *self.at), self.candidates)


class BadConfig(BadInput):
    """For the operator, so it may name files and hosts."""


class LimitExceeded(LakegraphError):
    code = ErrorCode.LIMIT_EXCEEDED

    def __init__(self, what: str, limit: str, maximum: int) -> None:
        super().__init__(f"{what} is over the limit of {maximum:,} ({limit}).", limit=limit)


class DependencyUnavailable(LakegraphError):
    """`cause` is for the log and the operator: it may name what the caller must not see."""

    code = ErrorCode.DEPENDENCY_UNAVAILABLE

    def __init__(
        self, dependency: str, message: str, *, cause: object = "", retryable: bool = True
    ) -> None:
        super().__init__(message, retryable=retryable, dependency=dependency)
        self.cause = str(cause)


class StoreFull(DependencyUnavailable):
    """The store's disk has no room left. Reads still work."""

    def __init__(self, cause: object = "") -> None:
        message = "The store's disk is full."
        super().__init__("store", message, cause=cause)


class BrokenTable(DependencyUnavailable):
    """The engine answers, and lists no columns for this one table."""

    def __init__(self, engine: str) -> None:
        super().__init__(engine, f"The engine {engine} cannot open this table.")


class StatementFailed(DependencyUnavailable):
    """The engine is up, and could not run this statement."""

    def __init__(self, engine: str, error_name: str, cause: str, *, retryable: bool = True) -> None:
        message = f"The engine {engine} could not read this from its catalog."
        super().__init__(engine, message, cause=f"{error_name}: {cause}", retryable=retryable)
        self.error_name = error_name


class CredentialsRefused(DependencyUnavailable):
    """The gateway and a dependency disagree about who is who, which retrying will not mend."""

    def __init__(self, dependency: str, *, cause: object = "") -> None:
        message = f"{dependency} refused the credentials that the gateway sent."
        super().__init__(dependency, message, cause=cause, retryable=False)


# One item of a batch. An error in its place fails that item alone.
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
    """What succeeded, and what failed."""
    return (
        {key: each for key, each in outcomes.items() if not isinstance(each, LakegraphError)},
        {key: each for key, each in outcomes.items() if isinstance(each, LakegraphError)},
    )


def attempt(step: Callable[[T], K], outcome: Outcome[T]) -> Outcome[K]:
    """Takes one item of a batch a step further, unless it has failed already or fails now."""
    if isinstance(outcome, LakegraphError):
        return outcome
    try:
        return step(outcome)
    except LakegraphError as error:
        return error


@contextmanager
def input_at(*path: str | int) -> Iterator[None]:
    """Puts the `inputPath` of a BadInput that is raised inside under this path."""
    try:
        yield
    except BadInput as error:
        raise error.under(*path) from None


def for_operator(error: LakegraphError) -> str:
    cause = error.cause if isinstance(error, DependencyUnavailable) else ""
    return f"{error.message} ({cause})" if cause else error.message
