"""Who a statement runs as, and how Trino is shown that."""

from typing import NamedTuple

from trino.auth import Authentication, BasicAuthentication, JWTAuthentication

from lakegraph.connectors.engine import RunAs
from lakegraph.connectors.trino.settings import TrinoSettings
from lakegraph.connectors.trino.tokens import Tokens
from lakegraph.model.caller import Caller
from lakegraph.model.errors import Forbidden


class Login(NamedTuple):
    user: str | None
    auth: Authentication | None


class Credentials:
    def __init__(self, settings: TrinoSettings) -> None:
        self._settings = settings
        self._client = settings.service_client and Tokens(settings.service_client)
        self._exchange = settings.exchange_client and Tokens(settings.exchange_client)

    def login(self, who: RunAs) -> Login:
        """May block. A caller's statement never runs as the service user."""
        if not isinstance(who, Caller):
            return Login(self._settings.service_user, self._service_auth())
        # A header holds Latin-1 at best, and a name that changed on the way would be another user.
        fits_header = all(ord(character) < 256 for character in who.username)
        if self._settings.identity != "impersonate" and not who.is_absent:
            token = self._exchange.exchanged(who) if self._exchange else who.token
            return Login(who.username if fits_header else None, JWTAuthentication(token))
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
        return JWTAuthentication(self._client.own()) if self._client else None
