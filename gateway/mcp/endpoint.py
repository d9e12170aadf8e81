"""The routes of MCP: who may call it and from where, and its OAuth resource metadata.

The SDK takes most of a second to import, so the first request does that.
"""

import asyncio
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from gateway.config import Config
from gateway.mcp.session import Session
from gateway.routes.endpoint import authenticated, json_response, read_body, watched
from gateway.routes.errors import ErrorReport
from gateway.routes.origins import ANY, origin_of
from gateway.wiring import Installation
from lakegraph.model.caller import Caller, Work
from lakegraph.model.errors import Forbidden
from lakegraph.model.settings import is_loopback

if TYPE_CHECKING:
    from gateway.mcp.server import ToolServer

PATH = "/mcp"
METADATA_PATH = "/.well-known/oauth-protected-resource"


class McpEndpoint:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._public_url = (config.server.public_url or "").rstrip("/")
        self._origins = {*config.server.cors_origins}
        if self._public_url:
            self._origins.add(origin_of(self._public_url))
        self._server: ToolServer | None = None
        self._authenticated = authenticated(self._serve, self._audiences())

    def routes(self) -> list[Route]:
        if not self._config.mcp.enabled:
            return []
        # Without an issuer there is nowhere to send a client for a token.
        described = (METADATA_PATH + PATH, METADATA_PATH) if self._config.auth.issuer else ()
        return [
            Route(PATH, self._post, methods=["POST"]),
            *(Route(path, self._metadata) for path in described),
        ]

    def _audiences(self) -> list[str]:
        """List what a token may be for. `Host` has no say in that, since a caller chooses it."""
        if not (api := self._config.auth.audience):
            return []
        own = [self._public_url + PATH] if self._public_url else []
        return [*self._config.mcp.audiences] or [*own, api]

    async def _post(self, request: Request) -> Response:
        if not self._is_from_allowed_page(request):
            refusal = Forbidden("This origin may not call MCP. List it in server.cors_origins.")
            return json_response({"errors": [ErrorReport(request).entry(refusal)]}, 403)
        response = await self._authenticated(request)
        if response.status_code == 401 and self._config.auth.issuer:
            response.headers["WWW-Authenticate"] = self._challenge(request)
        return response

    def _is_from_allowed_page(self, request: Request) -> bool:
        """Check `Origin`. That it matches `Host` proves nothing after DNS rebinding."""
        origin = request.headers.get("Origin", "").lower()
        if not origin or not self._origins.isdisjoint([origin, ANY]):
            return True
        is_own = origin.partition("://")[2] == request.url.netloc.lower()
        return is_own and is_loopback(request.url.hostname or "")

    def _challenge(self, request: Request) -> str:
        address = quote(self._base_url(request) + METADATA_PATH + PATH, safe="/:[]%")
        parameters = {"resource_metadata": address, "scope": " ".join(self._config.mcp.scopes)}
        if "Authorization" in request.headers:
            parameters["error"] = "invalid_token"
        return "Bearer " + ", ".join(
            f'{key}="{value}"' for key, value in parameters.items() if value
        )

    async def _metadata(self, request: Request) -> Response:
        """Describe the endpoint as RFC 9728 does, so that a client finds the issuer."""
        scopes = self._config.mcp.scopes
        return json_response(
            {
                "resource": self._base_url(request) + PATH,
                "resource_name": "Lakegraph",
                "authorization_servers": [self._config.auth.issuer],
                "bearer_methods_supported": ["header"],
                **({"scopes_supported": scopes} if scopes else {}),
            }
        )

    def _base_url(self, request: Request) -> str:
        return self._public_url or str(request.base_url).rstrip("/")

    async def _serve(
        self, request: Request, installation: Installation, caller: Caller, errors: ErrorReport
    ) -> Response:
        body = await read_body(request, self._config.limits, "body_bytes")
        if self._server is None:
            module = await asyncio.to_thread(import_module, "gateway.mcp.server")
            self._server = self._server or module.ToolServer(self._config)
        work = Work(errors.request_id)
        session = Session(installation, replace(caller, work=work, may_forward_token=False), errors)
        with watched(request, work, lambda: session.may_be_abandoned):
            return await self._server.respond(request, body, session)
