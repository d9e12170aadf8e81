"""Superset's API as one signed-in account: its tokens, and its paged lists."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_fixed

from lakegraph.runtime.http import HttpError, WebApi
from lakegraph.sources import loose
from lakegraph.sources.superset.content import Json, number
from lakegraph.sources.superset.settings import SupersetSettings

PAGE_SIZE = 100
LISTING_ATTEMPTS = 3
# In production Superset allows so many requests a second, and its 429 has no Retry-After.
RATE_WINDOW_SECONDS = 1.0
RATE_WAITS = 3
# For a token that has expired, and for one that was signed with an earlier secret key.
_BAD_TOKEN = (401, 422)


class Session:
    def __init__(self, web: WebApi, settings: SupersetSettings) -> None:
        self._web = web
        self._settings = settings
        self._sign_in()

    def item(self, path: str, *columns: str) -> Json:
        params = {"q": f"(columns:!({','.join(columns)}))"} if columns else {}
        result = self._get(path, **params).get("result")
        if not isinstance(result, dict) or not result:
            raise self._web.failure("answered with no result", path)
        return result

    def listing(self, path: str, *columns: str) -> dict[int, Json]:
        """Every row, by id. Lists have no stable order, so an edit meanwhile can hide a row."""
        for _ in range(LISTING_ATTEMPTS):
            if (rows := self._whole_listing(path, ",".join(("id", *columns)))) is not None:
                return rows
        raise self._web.failure("gave pages that do not add up to its count", path)

    def _whole_listing(self, path: str, columns: str) -> dict[int, Json] | None:
        rows: dict[int, Json] = {}
        totals = set()
        for page in count():
            reply = self._get(path, q=f"(columns:!({columns}),page:{page},page_size:{PAGE_SIZE})")
            total, before = number(reply.get("count")), len(rows)
            if total is None or not isinstance(reply.get("result"), list):
                raise self._web.failure("answered with something that is not a list", path)
            for row in loose.mappings(reply["result"]):
                if (id_ := number(row.get("id"))) is not None:
                    rows[id_] = row
            totals.add(total)
            if len(totals) > 1 or len(rows) == before or len(rows) >= total:
                break
        return rows if totals == {len(rows)} else None

    def _get(self, path: str, **params: Any) -> Json:
        return loose.mapping(self._patiently(partial(self._signed_get, f"/api/v1{path}", params)))

    def _patiently(self, call: Callable[[], object]) -> object:
        return Retrying(
            retry=retry_if_exception(lambda e: isinstance(e, HttpError) and e.status == 429),
            wait=wait_fixed(RATE_WINDOW_SECONDS),
            stop=stop_after_attempt(RATE_WAITS + 1),
            reraise=True,
        )(call)

    def _signed_get(self, path: str, params: Json) -> object:
        try:
            return self._web.get(path, **params)
        except HttpError as refusal:
            if refusal.status not in _BAD_TOKEN:
                raise
        self._renew()
        return self._web.get(path, **params)

    def _sign_in(self) -> None:
        settings = self._settings
        login = {
            "username": settings.user,
            "password": settings.password and settings.password.get_secret_value(),
            "provider": settings.provider,
            "refresh": True,
        }
        self._web.headers.pop("Authorization", None)
        reply = self._take_token("/api/v1/security/login", login)
        self._refresh_token = loose.text(reply.get("refresh_token"))

    def _renew(self) -> None:
        if self._refresh_token:
            self._web.headers["Authorization"] = f"Bearer {self._refresh_token}"
            with suppress(HttpError):
                self._take_token("/api/v1/security/refresh", None)
                return
        self._sign_in()

    def _take_token(self, path: str, body: object) -> Json:
        reply = loose.mapping(self._patiently(partial(self._web.json, "POST", path, body=body)))
        if not (token := loose.text(reply.get("access_token"))):
            raise self._web.failure("answered with no token", path)
        self._web.headers["Authorization"] = f"Bearer {token}"
        return reply
