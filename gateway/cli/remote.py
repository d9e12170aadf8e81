"""The client of the commands that take `--url`, with its exceptions as the command line's."""

from collections.abc import Iterator
from contextlib import contextmanager

from lakegraph import client
from lakegraph.model.errors import BadInput, LakegraphError


@contextmanager
def connected(url: str | None, seconds: float) -> Iterator[client.Client]:
    """Open a client with the token from the environment."""
    with translating_errors(), client.Client(url, timeout=seconds) as opened:
        yield opened


@contextmanager
def translating_errors() -> Iterator[None]:
    try:
        yield
    except client.BadInput as error:
        raise BadInput("\n  ".join([error.message, *error.candidates])) from None
    except (client.NotFound, client.Unsupported) as error:
        raise BadInput(error.message) from None
    except client.LakegraphError as error:
        raise LakegraphError(error.message) from None
