"""The client for Ranger Admin. Its error texts can name other tables, so they are never quoted."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from lakegraph.connectors.contract import RangerSettings
from lakegraph.governance.ranger.documents import RangerPolicy, TagLink
from lakegraph.model.errors import BadInput, Conflict, CredentialsRefused, Forbidden, LakegraphError
from lakegraph.model.limits import Limits
from lakegraph.runtime.http import HttpError, WebApi

T = TypeVar("T")
Row = TypeVar("Row", RangerPolicy, TagLink)

PAGE_SIZE = 200
_UNKNOWN_PRINCIPAL = re.compile(rb"(User|Group|Role) name: .* does not exist in ranger", re.DOTALL)
_ERROR_CODE = re.compile(rb"error code\[(\d+)\]")
_CONFLICTS = {
    b"3004": "The policy was removed from Ranger meanwhile. Try again.",
    b"3006": "Ranger has another policy of that name.",
    b"3010": "Ranger has another policy for the same resource.",
}
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class RangerClient:
    def __init__(self, settings: RangerSettings, limits: Limits) -> None:
        auth = (settings.user, settings.password.get_secret_value())
        self.service = settings.service
        url = settings.url.rstrip("/") + "/service"
        self.web = WebApi("Ranger", url, settings, limits, auth=auth)

    def get(self, shape: type[T], path: str, **params: object) -> T:
        return self.call(shape, "GET", path, params=params)

    def call(self, shape: type[T], method: str, path: str, **options: Any) -> T:
        try:
            answer = self.web.json(method, path, is_read=method == "GET", **options)
        except HttpError as refusal:
            raise _explained(refusal) from None
        try:
            parsed: T = _adapter(shape).validate_python(answer)
        except ValidationError:
            raise self.web.failure("answered with something unexpected", path) from None
        return parsed

    def delete(self, path: str) -> None:
        try:
            self.web.request("DELETE", path, is_read=False)
        except HttpError as refusal:
            raise _explained(refusal) from None

    def download(self, shape: type[T], path: str, known: T | None, version: int) -> T:
        """Fetch a versioned document, or reuse `known` when Ranger answers 304."""
        try:
            return self.get(shape, path, lastKnownVersion=version, pluginId="lakegraph")
        except HttpError as refusal:
            if refusal.status == 304 and known is not None:
                return known
            if refusal.status in (400, 404):
                what = f"did not serve the service {self.service}. Check `service` and `url`"
                raise self.web.failure(f"{what}, and that it is enabled", path) from None
            raise

    def paged(self, page: Callable[..., list[Row]]) -> list[Row]:
        rows: dict[int, Row] = {}
        start = 0
        while True:
            found = page(startIndex=start, pageSize=PAGE_SIZE)
            if found and all(row.id in rows for row in found):
                raise self.web.failure("sent the same page twice")
            rows.update((row.id, row) for row in found)
            if len(found) < PAGE_SIZE:
                return list(rows.values())
            start += len(found)


def _explained(refusal: HttpError) -> LakegraphError:
    if refusal.status == 401:
        return CredentialsRefused("Ranger", cause=refusal.cause)
    if refusal.status == 403:
        return Forbidden("Ranger does not let the gateway's account do this.")
    if refusal.status == 400:
        if unknown := _UNKNOWN_PRINCIPAL.search(refusal.reply.body):
            kind = unknown[1].decode().lower()
            return BadInput(f"Ranger does not know that {kind}. Add or sync it there first.")
        codes = _ERROR_CODE.findall(refusal.reply.body)
        for code in codes:
            if code in _CONFLICTS:
                return Conflict(_CONFLICTS[code], retryable=code == b"3004")
        refusal.cause += "".join(f", error code {code.decode()}" for code in codes)
    return refusal
