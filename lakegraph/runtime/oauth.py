"""OAuth access tokens, by the client-credentials and token-exchange grants.

No OAuth library is used. An admin can give a token URL over the API, so the request needs the
deadline and the limit on reply size of `WebApi`.
"""

import hashlib
import math
import threading
import time
from base64 import b64encode
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote

from cachetools import TLRUCache, cachedmethod
from pydantic import BaseModel, SecretStr, ValidationError

from lakegraph.model.errors import CredentialsRefused, DependencyUnavailable, LakegraphError
from lakegraph.model.limits import Limits
from lakegraph.model.settings import ConfidentialAddress, LocalPath, Settings
from lakegraph.runtime.http import HttpError, WebApi, WebSettings

MAX_TOKENS = 10_000
TIMEOUT_SECONDS = 10
# A token is renewed this long before it expires, so that it does not run out on its way.
MARGIN_SECONDS = 30
_ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token"
_CLIENT_GRANT = {"grant_type": "client_credentials"}
_EXCHANGE_GRANT = {
    "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
    "subject_token_type": _ACCESS_TOKEN,
    "requested_token_type": _ACCESS_TOKEN,
}


class OAuthClient(Settings):
    """The gateway's registration with an OAuth issuer."""

    token_url: ConfidentialAddress
    client_id: str
    client_secret: SecretStr
    scope: str | None = None
    audience: str | None = None
    ca_file: LocalPath | None = None


class _TokenReply(BaseModel):
    access_token: str
    expires_in: float | None = None


class _Token(NamedTuple):
    text: str
    # By the wall clock.
    usable_until: float


class TokenSource:
    """Fetches one client's tokens, and keeps each while it is usable.

    Its methods block. Threads that need the same token share one request.
    """

    def __init__(
        self,
        client: OAuthClient,
        limits: Limits,
        *,
        dependency: str = "issuer",
        secret_in_form: bool = False,
        default_lifetime: float = 0,
    ) -> None:
        """`dependency` is named in errors. `default_lifetime` is for a token that states none."""
        self._client = client
        self._limits = limits
        self._dependency = dependency
        self._secret_in_form = secret_in_form
        self._default_lifetime = default_lifetime
        self._tokens: TLRUCache[str, _Token] = TLRUCache(
            MAX_TOKENS, lambda _, token, now: token.usable_until, time.time
        )
        self._guard = threading.Condition()

    def client_token(self, seconds: float = TIMEOUT_SECONDS) -> str:
        """Return a token for the client itself."""
        return self._cached("", lambda: self._fetch(_CLIENT_GRANT, seconds, math.inf)).text

    def exchange(self, subject_token: str, expires_at: float) -> str:
        """Return a token for the same user as `subject_token`. It is kept no longer than that."""
        key = hashlib.sha256(subject_token.encode()).hexdigest()
        grant = _EXCHANGE_GRANT | {"subject_token": subject_token}
        return self._cached(key, lambda: self._fetch(grant, TIMEOUT_SECONDS, expires_at)).text

    def discard(self, refused: str) -> None:
        """Forget a client token that a server refused, unless another thread has replaced it."""
        with self._guard:
            if (token := self._tokens.get("")) and token.text == refused:
                self._tokens.pop("", None)

    def close(self) -> None:
        if "_issuer" in vars(self):
            self._issuer.close()

    @cached_property
    def _issuer(self) -> WebApi:
        trust = WebSettings.model_construct(ca_file=self._client.ca_file)
        return WebApi("The issuer", "", trust, self._limits, system="issuer")

    @cachedmethod(
        lambda self: self._tokens, lambda _, key, fetch: key, condition=lambda self: self._guard
    )
    def _cached(self, key: str, fetch: Callable[[], _Token]) -> _Token:
        return fetch()

    def _fetch(self, grant: Mapping[str, str], seconds: float, expires_at: float) -> _Token:
        requested_at = time.time()
        try:
            reply = _TokenReply.model_validate_json(self._post(grant, seconds))
        except ValidationError:
            # Its text quotes the reply, which could hold a token.
            message = "The issuer gave no token. Check token_url."
            raise DependencyUnavailable(self._dependency, message) from None
        except LakegraphError as error:
            if isinstance(error, HttpError) and error.status in (400, 401, 403):
                raise CredentialsRefused(self._dependency, cause=_advice(error)) from None
            raise DependencyUnavailable(
                self._dependency, error.message, retryable=error.retryable
            ) from None
        lifetime = reply.expires_in or self._default_lifetime
        usable_until = requested_at + lifetime - min(MARGIN_SECONDS, lifetime / 2)
        return _Token(reply.access_token, min(usable_until, expires_at))

    def _post(self, grant: Mapping[str, str], seconds: float) -> bytes:
        client, headers = self._client, {}
        secret = client.client_secret.get_secret_value()
        fields = {**grant, "scope": client.scope, "audience": client.audience}
        if self._secret_in_form:
            fields |= {"client_id": client.client_id, "client_secret": secret}
        else:
            # RFC 6749 has both parts percent-encoded, which plain Basic authentication does not.
            login = f"{quote(client.client_id, safe='')}:{quote(secret, safe='')}"
            headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
        form = {key: value for key, value in fields.items() if value}
        return self._issuer.request(
            "POST", client.token_url, form=form, headers=headers, seconds=seconds
        ).body


def _advice(refusal: HttpError) -> str:
    """Say what to check, by OAuth's error code. The reply itself can repeat a secret."""
    if b"invalid_scope" in refusal.reply.body:
        return "Check scope."
    for code in ("invalid_request", "invalid_grant", "invalid_target", "unsupported_grant_type"):
        if code.encode() in refusal.reply.body:
            return f"The issuer answered {code}. Check audience, and what the client is allowed."
    return "Check client_id and its secret."
