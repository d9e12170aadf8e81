"""A cache of OAuth access tokens, for the client-credentials and token-exchange grants."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from cachetools import TLRUCache, cachedmethod

MAX_TOKENS = 10_000


class Token(NamedTuple):
    text: str
    # By the wall clock.
    usable_until: float


class TokenCache:
    """Keeps each token while it is usable. Threads that need the same one share a request."""

    def __init__(self) -> None:
        self._tokens: TLRUCache[str, Token] = TLRUCache(
            MAX_TOKENS, lambda _, token, now: token.usable_until, time.time
        )
        self._guard = threading.Condition()

    @cachedmethod(
        lambda self: self._tokens, lambda _, key, fetch: key, condition=lambda self: self._guard
    )
    def get(self, key: str, fetch: Callable[[], Token]) -> Token:
        return fetch()

    def discard(self, key: str, refused: str) -> None:
        """Forget a token that a server refused, unless another thread has already replaced it."""
        with self._guard:
            if (token := self._tokens.get(key)) and token.text == refused:
                self._tokens.pop(key, None)
