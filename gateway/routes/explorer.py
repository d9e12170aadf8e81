"""Serves the explorer and GraphiQL, as built from `explorer/`. Their files hold no data."""

import os
import re
import secrets
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Match, Mount, Route
from starlette.staticfiles import PathLike, StaticFiles
from starlette.types import Scope

from gateway.auth.settings import AuthSettings

FOLDER = Path(__file__).parent
BUILT = FOLDER.parent / "static"
STARTER_EXAMPLES = FOLDER / "examples.graphql"
# The routes of explorer/src/App.tsx.
PAGES = ("/", "/admin", "/entity", "/operations", "/queue", "/requests", "/search", "/stewardship")
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; "
    "img-src 'self' data:; font-src 'self' data:; connect-src {connect}; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'"
)


def read_examples(file: Path) -> list[str]:
    """Split a file of example queries. Each starts at a comment that follows an empty line."""
    return re.split(r"\n\n(?=#)", file.read_text(encoding="utf-8").strip())


class Explorer:
    def __init__(self, auth: AuthSettings, examples: Path) -> None:
        self._examples = examples
        self._sign_in = None
        self._reachable = ["'self'"]
        if auth.issuer and auth.client_id:
            self._sign_in = {
                "issuer": auth.issuer,
                "clientId": auth.client_id,
                "audience": auth.audience,
                "scope": auth.client_scope,
            }
            self._reachable += map(_origin, (auth.issuer, *auth.client_origins))

    def routes(self) -> list[BaseRoute]:
        assets = _Assets(directory=BUILT / "assets", check_dir=False)
        return [
            *(Route(path, self._app_page) for path in PAGES),
            Route("/explorer.json", self._settings),
            Mount("/assets", GZipMiddleware(assets, compresslevel=5)),
            _BrowserRoute("/{path:path}", self._unknown_page),
        ]

    def graphiql_page(self) -> Response:
        page = self._page("graphiql.html")
        page.headers["Vary"] = "Accept"
        return page

    def _app_page(self, _: Request) -> Response:
        return self._page("index.html")

    def _unknown_page(self, request: Request) -> Response:
        """Answer with the app, which says that there is no such page."""
        path = request.scope["raw_path"].decode("latin-1")
        if steps := path.count("/") - 1:
            # The app's files are named from one step below the root, wherever a proxy puts that.
            page = path.rstrip("/")
            target = page[1:] if page in (*PAGES, "/graphql") else "not-found"
            query = request.url.query and f"?{request.url.query}"
            return RedirectResponse("../" * steps + target + query)
        response = self._page("index.html")
        response.status_code = 404
        return response

    def _settings(self, _: Request) -> Response:
        settings = {"oidc": self._sign_in, "examples": read_examples(self._examples)}
        return JSONResponse(settings, headers={"Cache-Control": "no-cache"})

    def _page(self, name: str) -> Response:
        file = BUILT / name if (BUILT / name).exists() else FOLDER / "no_explorer.html"
        # GraphiQL's dialogs add a style element, to lock the scrolling behind them.
        nonce = secrets.token_urlsafe(16)
        policy = POLICY.format(nonce=nonce, connect=" ".join(self._reachable))
        headers = {
            "Content-Security-Policy": policy,
            "Cache-Control": "no-store",
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
        }
        text = file.read_text(encoding="utf-8").replace("{{nonce}}", nonce)
        return HTMLResponse(text, headers=headers)


class _BrowserRoute(Route):
    """A route for a browser that opens a page. Any other client gets the router's own answer."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        if scope.get("method") == "GET" and "text/html" in Headers(scope=scope).get("Accept", ""):
            return super().matches(scope)
        return Match.NONE, {}


class _Assets(StaticFiles):
    """Serves static files as cacheable for ever, since each name holds a hash of the content."""

    async def check_config(self) -> None:
        """Skip the check for the folder. Without a build, each file is simply not found."""

    def file_response(
        self, full_path: PathLike, stat_result: os.stat_result, scope: Scope, status_code: int = 200
    ) -> Response:
        response = super().file_response(full_path, stat_result, scope, status_code)
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response


def _origin(address: str) -> str:
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc}"
