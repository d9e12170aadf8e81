"""Reads Schema Registry."""

from collections.abc import Callable
from typing import Any

from lakegraph.model.limits import Limits
from lakegraph.runtime.http import HttpError, WebApi, segment
from lakegraph.sources.kafka.schemas.documents import Document, Version
from lakegraph.sources.loose import mapping

PAGE_SIZE = 1_000
# What a server answers that lacks an endpoint, or keeps it from this account.
NOT_OFFERED = (400, 403, 404, 405, 501)
_NO_SUBJECT_OR_VERSION = (b"40401", b"40402")


class Registry:
    def __init__(self, api: WebApi, limits: Limits) -> None:
        self._api = api
        self._limits = limits

    def latest(self) -> list[Document]:
        """Of each subject in the default context. Other contexts are other clusters', as a rule."""
        subjects = self._subjects()
        in_bulk = self._in_bulk()
        found = (in_bulk.get(each) or self.version(Version(each, -1)) for each in subjects)
        return list(filter(None, found))

    def version(self, version: Version) -> Document | None:
        """None if it has been deleted."""
        is_latest = version.number < 1
        number = "latest" if is_latest else version.number
        path = f"/subjects/{segment(version.subject)}/versions/{number}"
        try:
            reply = self._api.get(path) if is_latest else self._api.get(path, deleted="true")
        except HttpError as error:
            if error.status == 404 and any(c in error.reply.body for c in _NO_SUBJECT_OR_VERSION):
                return None
            raise
        if not (document := Document.of_reply(reply)):
            raise self._api.failure("answered with something that is no schema", path)
        return document

    def _subjects(self) -> list[str]:
        subjects, has_ended = self._pages("/subjects", str)
        if not all(isinstance(each, str) for each in subjects):
            raise self._api.failure("answered with something that is no list of subjects")
        # A server that knows no paging gives everything, whatever it is asked.
        if not has_ended and len(self._list("/subjects", limit=1)) != len(subjects):
            raise self._api.failure("repeats a page of its subjects")
        return [each for each in subjects if not each.startswith(":.")]

    def _in_bulk(self) -> dict[str, Document]:
        """Only saves requests: what it lacks is asked for by subject."""

        def key(reply: object) -> str:
            return str([mapping(reply).get(each) for each in ("subject", "version")])

        try:
            replies, _ = self._pages("/schemas", key, latestOnly="true")
        except HttpError as error:
            if error.status in NOT_OFFERED:
                return {}
            raise
        documents = sorted(filter(None, map(Document.of_reply, replies)), key=lambda d: d.version)
        return {each.subject: each for each in documents}

    def _pages(self, path: str, key: Callable[[Any], str], **params: str) -> tuple[list[Any], bool]:
        """Also whether an empty page ended it, and not a repeated one."""
        found: dict[str, Any] = {}
        offset = 0
        while page := self._list(path, offset=offset, limit=PAGE_SIZE, **params):
            known, offset = len(found), offset + len(page)
            found |= {key(each): each for each in page}
            self._limits.check("objects", offset, "The number of subjects")
            if len(found) == known:
                break
        return list(found.values()), not page

    def _list(self, path: str, **params: object) -> list[Any]:
        if not isinstance(reply := self._api.get(path, **params), list):
            raise self._api.failure("answered with something that is no list", path)
        return reply
