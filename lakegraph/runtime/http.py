"""The HTTP client for other tools' APIs, with a deadline, retries and a limit on reply size.

It blocks, and returns whole replies. So webhooks and OIDC discovery, which run on the event loop
and are never retried in place, call httpx themselves, as does ClickHouse, which streams its rows.
"""

import ssl
import zlib
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from urllib.parse import quote, urlsplit

import orjson
from pydantic import PositiveFloat, SecretStr, model_validator

from lakegraph.model.errors import DependencyUnavailable, Timeout
from lakegraph.model.limits import Limits
from lakegraph.model.settings import LocalPath, Settings, is_confidential
from lakegraph.runtime.deadline import Call, run_by_deadline
from lakegraph.runtime.retries import send_with_retries
from lakegraph.runtime.telemetry import REQUEST_ID, REQUEST_ID_HEADER, upstream_call

if TYPE_CHECKING:
    import httpx

_ACCEPTED = {"Accept": "application/json", "Accept-Encoding": "gzip"}
_GZIP = 16 + zlib.MAX_WBITS
_PIECE_BYTES = 2**16
_ADVICE = {
    401: " Check the credentials.",
    403: " Check what the account is allowed.",
    **dict.fromkeys((301, 302, 303, 307, 308), " Redirects are not followed: check the address."),
}


def require_confidential(key: str, url: str) -> None:
    """Raise ValueError, in a settings validator, if a secret would go to this URL in the clear."""
    if not is_confidential(url):
        raise ValueError(
            f"{key} must use https, since a secret is sent to it. "
            "On a network that you trust, set allow_plain_http"
        )


class WebSettings(Settings):
    """The base settings for calling an API. An address's key is `url`, or ends in `_url`."""

    ca_file: LocalPath | None = None
    # For one request, with its retries.
    timeout_seconds: PositiveFloat = 60
    allow_plain_http: bool = False

    @model_validator(mode="after")
    def _can_connect(self) -> Self:
        if self.ca_file and not self.ca_file.is_file():
            raise ValueError(f"ca_file: there is no file {self.ca_file}")
        for key, url in self:
            # `connect_url` is sent `connect_password`, and `url` every secret.
            is_address = isinstance(url, str) and key.rpartition("_")[2] == "url"
            related = (v for k, v in self if k.startswith(key.removesuffix("url")))
            has_secret = any(isinstance(value, SecretStr) for value in related)
            if is_address and has_secret and not self.allow_plain_http:
                require_confidential(key, url)
        return self


class Reply(NamedTuple):
    status_code: int
    body: bytes
    headers: Mapping[str, str]


class HttpError(DependencyUnavailable):
    """A reply with an error status. Its body can hold secrets, so no message quotes it."""

    def __init__(self, tool: str, message: str, reply: Reply) -> None:
        is_transient = reply.status_code >= 500 or reply.status_code in (408, 429)
        super().__init__(tool, message, retryable=is_transient)
        self.reply = reply
        self.status = reply.status_code


def segment(name: str) -> str:
    """Encode a name as one segment of a URL's path, whatever characters it has."""
    encoded = quote(name, safe="", errors="replace")
    # Left as they are, these two would be resolved as steps of the path.
    return encoded.replace(".", "%2E") if name in (".", "..") else encoded


class WebApi:
    """A client for one API. A failure raises `DependencyUnavailable`, naming the tool and cause."""

    def __init__(
        self,
        tool: str,
        url: str,
        settings: WebSettings,
        limits: Limits,
        *,
        headers: Mapping[str, str] | None = None,
        auth: tuple[str, str] | None = None,
        system: str | None = None,
    ) -> None:
        """`system` labels its metrics, where `tool` holds a name that an admin chose."""
        import httpx  # Slow to import, and most commands never need it.

        self.tool = tool
        self._system = system or tool.lower()
        self.headers = dict(headers or {})
        self._url = url.rstrip("/")
        self._seconds = settings.timeout_seconds
        self._limits = limits
        try:
            if settings.ca_file or not url.startswith("http://"):
                trust = ssl.create_default_context(cafile=settings.ca_file)
            else:
                # The system's certificates are slow to load. This trusts nobody.
                trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        except (ssl.SSLError, OSError):
            raise self.failure("cannot be called, since ca_file holds no certificate") from None
        self._client = httpx.Client(verify=trust, auth=auth)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, **params: Any) -> Any:
        return self.json("GET", path, params=params)

    def json(self, method: str, path: str, **options: Any) -> Any:
        """Send a request, with the options of `request`, and parse its reply."""
        return self.parsed(self.request(method, path, **options), path)

    def parsed(self, reply: Reply, path: str) -> Any:
        try:
            return orjson.loads(reply.body)
        except orjson.JSONDecodeError:
            raise self.failure("answered with something that is not JSON", path) from None

    def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, Any] | None = None,
        body: object = None,
        form: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        seconds: float | None = None,
        is_read: bool = True,
    ) -> Reply:
        """Send a request, and return its successful reply. Only a read is retried."""
        sent = {**_ACCEPTED, **self.headers, **(headers or {})}
        if request_id := REQUEST_ID.get():
            sent[REQUEST_ID_HEADER] = request_id
        content = {"params": params or None, "json": body, "data": form, "headers": sent}
        seconds = seconds or self._seconds
        with upstream_call(self._system):
            return self._send_with_retries(method, path, content, seconds, is_read=is_read)

    def _send_with_retries(
        self, method: str, path: str, content: Mapping[str, Any], seconds: float, *, is_read: bool
    ) -> Reply:
        import httpx

        call = Call(seconds)
        connection_errors = (httpx.NetworkError, httpx.RemoteProtocolError)

        def send() -> Reply:
            # httpx times each read alone, so headers that trickle in would outlast any deadline.
            return run_by_deadline(call, partial(self._send, method, path, content))

        try:
            reply = send_with_retries(
                send,
                lambda error: isinstance(error, connection_errors),
                lambda pause: is_read and pause < call.seconds,
            )
        except (httpx.TimeoutException, Timeout):
            raise self.failure(f"did not answer within {round(seconds, 3):g} s", path) from None
        except connection_errors as error:
            raise self.failure(_unreachable(error), path) from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise self.failure(f"could not be asked ({type(error).__name__})", path) from None
        if 200 <= (status := reply.status_code) < 300:
            return reply
        message = f"{self.tool} answered {status}.{_ADVICE.get(status, '')}"
        refusal = HttpError(self.tool, message, reply)
        refusal.cause = f"{method} {urlsplit(path).path}"
        raise refusal

    def failure(self, what: str, path: str = "") -> DependencyUnavailable:
        """Build an error. The path can name hidden things, so only the operator is shown it."""
        return DependencyUnavailable(self.tool, f"{self.tool} {what}.", cause=urlsplit(path).path)

    def _send(self, method: str, path: str, content: Mapping[str, Any], call: Call) -> Reply:
        url = self._url + path
        with self._client.stream(method, url, timeout=call.seconds, **content) as response:
            data = bytearray()
            for chunk in self._decompress(response, path):
                data += chunk
                self._limits.check("reply_bytes", len(data), f"A reply of {self.tool}, in bytes,")
                call.check()
            return Reply(response.status_code, bytes(data), response.headers)

    def _decompress(self, response: "httpx.Response", path: str) -> Iterator[bytes]:
        """Yield a body in small pieces. httpx would inflate each chunk whole, and repeatedly."""
        encoding = response.headers.get("Content-Encoding", "").strip().lower()
        if encoding in ("", "identity"):
            yield from response.iter_raw()
            return
        if encoding != "gzip":
            raise self.failure("answered in an encoding that was not asked for", path)
        inflater = zlib.decompressobj(_GZIP)
        try:
            for chunk in response.iter_raw():
                yield inflater.decompress(chunk, _PIECE_BYTES)
                while piece := inflater.decompress(inflater.unconsumed_tail, _PIECE_BYTES):
                    yield piece
                if inflater.unused_data:
                    raise zlib.error
        except zlib.error:
            raise self.failure("answered with damaged gzip", path) from None


def _unreachable(error: "httpx.HTTPError") -> str:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "has a certificate that is not trusted. Set ca_file"
    return "cannot be reached"
