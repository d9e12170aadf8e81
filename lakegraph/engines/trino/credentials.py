"""Who a statement runs as, and how Trino is shown that."""

import threading
from typing import NamedTuple

import requests
from trino.auth import Authentication, BasicAuthentication, JWTAuthentication

from lakegraph.engines.contract import Asker
from lakegraph.engines.trino.settings import ClientCredentials, TrinoSettings
from lakegraph.model.caller import Caller
from lakegraph.model.errors import DependencyUnavailable, Forbidden

TOKEN_TIMEOUT_SECONDS = 10


class Login(NamedTuple):
    user: str | None
    auth: Authentication | None


class Credentials:
    def __init__(self, settings: TrinoSettings) -> None:
        self._settings = settings
        self._client = settings.service_client and _ClientToken(settings.service_client)

    def login(self, who: Asker) -> Login:
        """May block. A caller's statement never runs as the service user."""
        if not isinstance(who, Caller):
            return Login(self._settings.service_user, self._service_auth())
        # A header holds Latin-1 at best, and a name that changed on the way would be another user.
        fits_header = all(ord(character) < 256 for character in who.username)
        if self._settings.forwards_tokens:
            return Login(who.username if fits_header else None, JWTAuthentication(who.token))
        if not fits_header:
            raise Forbidden("Trino cannot impersonate a user whose name is not Latin-1.")
        return Login(who.username, self._service_auth())

    def _service_auth(self) -> Authentication | None:
        settings = self._settings
        if settings.service_token:
            return JWTAuthentication(settings.service_token.get_secret_value())
        if settings.service_password:
            password = settings.service_password.get_secret_value()
            return BasicAuthentication(settings.service_user, password)
        return JWTAuthentication(self._client.current()) if self._client else None


class _ClientToken:
    """An OAuth client's own token, fetched again a minute before it runs out."""

    def __init__(self, client: ClientCredentials) -> None:
        from authlib.integrations.requests_client import OAuth2Session

        self._url = client.token_url
        self._lock = threading.Lock()
        secret = client.client_secret.get_secret_value()
        self._session = OAuth2Session(client.client_id, secret, scope=client.scope)

    def current(self) -> str:
        from authlib.common.errors import AuthlibBaseError

        with self._lock:
            try:
                # A token that does not say when it ends is not kept.
                token = self._session.token
                if not token or token.is_expired() is not False:
                    token = self._session.fetch_token(
                        self._url, grant_type="client_credentials", timeout=TOKEN_TIMEOUT_SECONDS
                    )
                return str(token["access_token"])
            except (AuthlibBaseError, requests.RequestException, KeyError, TypeError) as error:
                message = "The issuer gave no token for the service identity."
                raise DependencyUnavailable("issuer", message, cause=error) from error
