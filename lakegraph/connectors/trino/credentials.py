"""Chooses the user and the credentials with which a statement is sent to Trino."""

from typing import NamedTuple

from trino.auth import Authentication, BasicAuthentication, JWTAuthentication

from lakegraph.connectors.engine import RunAs
from lakegraph.connectors.trino.settings import TrinoSettings
from lakegraph.model.caller import Caller
from lakegraph.model.errors import Forbidden
from lakegraph.model.limits import Limits
from lakegraph.runtime.oauth import TokenSource


class TrinoLogin(NamedTuple):
    user: str | None
    auth: Authentication | None


class Credentials:
    def __init__(self, settings: TrinoSettings, limits: Limits) -> None:
        self._settings = settings
        self._client = settings.service_client and TokenSource(settings.service_client, limits)
        self._exchange = settings.exchange_client and TokenSource(settings.exchange_client, limits)

    def login(self, who: RunAs) -> TrinoLogin:
        """Return the login for a statement. May block. A caller never runs as the service user."""
        if not isinstance(who, Caller):
            return TrinoLogin(self._settings.service_user, self._service_auth())
        # A header holds Latin-1 at best, and a name that changed on the way would be another user.
        fits_header = all(ord(character) < 256 for character in who.username)
        if self._settings.identity != "impersonate" and not who.is_impersonated:
            token = who.token
            if self._exchange:
                token = self._exchange.exchange(token, who.token_expires_at)
            return TrinoLogin(who.username if fits_header else None, JWTAuthentication(token))
        if not fits_header:
            raise Forbidden("Trino cannot impersonate a user whose name is not Latin-1.")
        return TrinoLogin(who.username, self._service_auth())

    def close(self) -> None:
        for tokens in (self._client, self._exchange):
            if tokens:
                tokens.close()

    def _service_auth(self) -> Authentication | None:
        settings = self._settings
        if settings.service_token:
            return JWTAuthentication(settings.service_token.get_secret_value())
        if settings.service_password:
            password = settings.service_password.get_secret_value()
            return BasicAuthentication(settings.service_user, password)
        return JWTAuthentication(self._client.client_token()) if self._client else None
