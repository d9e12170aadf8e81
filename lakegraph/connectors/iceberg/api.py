"""The HTTP side of a REST catalog: logging in, finding its routes, and paging.

PyIceberg's client is not used. Importing it reads ~/.pyiceberg.yaml and the environment, its
requests have no timeout, and it imports the class and calls the host that a server's reply names.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from pydantic import BaseModel, ValidationError

from lakegraph.connectors.contract import ConnectorContext
from lakegraph.connectors.iceberg.settings import IcebergSettings
from lakegraph.model.errors import BadInput, CredentialsRefused, DependencyUnavailable
from lakegraph.model.reach import Endpoint
from lakegraph.runtime.deadline import Call
from lakegraph.runtime.http import HttpError, Reply, WebApi, WebSettings
from lakegraph.runtime.oauth import TokenSource

# 419 is the protocol's own word for a token that has expired.
NOT_LOGGED_IN = (401, 419)
PAGE_SIZE = 1000
_ETAG = re.compile(r"[!-~]{1,200}")


class _Config(BaseModel):
    defaults: dict[str, Any]
    overrides: dict[str, Any]
    endpoints: list[str] | None = None


class Routes(NamedTuple):
    """Where a catalog's endpoints are, and which it has."""

    base: str
    # Older servers do not say which they have.
    offered: Sequence[str] | None


class RestApi:
    """Sends one catalog's GET requests, with its token."""

    def __init__(self, settings: IcebergSettings, context: ConnectorContext) -> None:
        self._settings = settings
        self._context = context
        trust = WebSettings.model_construct(ca_file=settings.ca_file)
        tool = f"The catalog of {context.name}"
        self.web = WebApi(tool, "", trust, context.limits, system="iceberg rest")
        self._routes: Routes | None = None
        self._tokens = settings.oauth_client and TokenSource(
            settings.oauth_client,
            context.limits,
            dependency=context.name,
            # The protocol's own clients send it so.
            secret_in_form=True,
            # A token that the catalog refuses is renewed then.
            default_lifetime=math.inf,
        )

    def routes(self, call: Call, *, refresh: bool = False) -> Routes:
        if refresh or self._routes is None:
            self._routes = self._fetch_routes(call)
        return self._routes

    def get(self, call: Call, path: str, **params: object) -> Any:
        return self.get_tagged(call, path, None, **params)[0]

    def get_tagged(
        self, call: Call, path: str, etag: str | None, **params: object
    ) -> tuple[Any, str | None]:
        """Return a reply with its ETag. If it still has `etag`, the server may answer 304."""
        conditions = {"If-None-Match": etag} if etag else {}
        reply = self._get(call, url := self.routes(call).base + path, params, conditions)
        tag = reply.headers.get("ETag", "")
        return self.web.parsed(reply, url), tag if _ETAG.fullmatch(tag) else None

    def list_all(self, call: Call, path: str, key: str, **params: object) -> Iterator[Any]:
        """Yield the items of every page of a listing."""
        # An empty token asks for the first page. With none, a server sends all at once.
        token, seen, count = "", set(), 0
        while token not in seen:
            seen.add(token)
            page = self.get(call, path, pageToken=token, pageSize=PAGE_SIZE, **params)
            if not isinstance(page, dict) or not isinstance(page.get(key) or [], list):
                raise self.web.failure("answered with something that is no listing", path)
            items = page.get(key) or []
            count += len(items)
            self._context.limits.check("objects", count, "A listing of the catalog")
            yield from items
            if not (token := page.get("next-page-token") or ""):
                return
        raise self.web.failure("sends the same page again and again", path)

    def close(self) -> None:
        self.web.close()
        if self._tokens:
            self._tokens.close()

    def _get(
        self,
        call: Call,
        url: str,
        params: dict[str, object],
        conditions: Mapping[str, str],
        retries: int = 1,
    ) -> Reply:
        fixed = self._settings.token and self._settings.token.get_secret_value()
        token = self._tokens.client_token(call.seconds) if self._tokens else fixed
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        headers |= conditions
        try:
            return self.web.request(
                "GET", url, params=params, headers=headers, seconds=call.seconds
            )
        except HttpError as refusal:
            if refusal.status not in NOT_LOGGED_IN:
                raise
            if not (retries and self._tokens):
                raise CredentialsRefused(self._context.name) from None
        self._tokens.discard(str(token))
        return self._get(call, url, params, conditions, retries - 1)

    def _fetch_routes(self, call: Call) -> Routes:
        settings = self._settings
        params: dict[str, object] = {"warehouse": settings.warehouse} if settings.warehouse else {}
        try:
            reply = self._get(call, f"{settings.rest_url}/v1/config", params, {})
            config = _Config.model_validate(
                self.web.parsed(reply, f"{settings.rest_url}/v1/config")
            )
        except ValidationError:
            raise self.web.failure("does not speak Iceberg's REST protocol. Check url") from None
        except HttpError as refusal:
            if refusal.status not in (400, 404):
                raise
            raise self.web.failure(f"answered {refusal.status}. Check url and warehouse") from None
        url = str(config.overrides.get("uri") or settings.rest_url).rstrip("/")
        self._check_redirect(url)
        prefix = config.overrides.get("prefix") or settings.prefix or config.defaults.get("prefix")
        # Servers send it encoded, and some with a slash in it.
        path = quote(str(prefix or "").strip("/"), safe="/%")
        return Routes(f"{url}/v1/{path}".rstrip("/"), config.endpoints)

    def _check_redirect(self, url: str) -> None:
        """Check the address that a catalog's configuration names for all further calls."""
        settings = self._settings
        try:
            target, configured = Endpoint.of_url("uri", url), Endpoint.of_url("uri", settings.url)
            address, scheme = urlsplit(url), urlsplit(settings.url).scheme
            if address.scheme not in ("https", scheme) or "@" in address.netloc:
                raise BadInput("uri: it is less secure than url.")
            if target == configured:
                return
            self._context.reach.check_endpoint(target)
            if settings.token or settings.client_id:
                raise BadInput(f"Secrets go only to url. If you trust {target}, set url to it.")
        except BadInput as error:
            message = f"{self.web.tool} points to another address. {error.message}"
            raise DependencyUnavailable(self._context.name, message, retryable=False) from None
