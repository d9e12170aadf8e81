"""Lists a bucket one folder at a time, holding only one page in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

from lakegraph.model.errors import DependencyUnavailable, LakegraphError
from lakegraph.sources.s3.names import partition_key

PAGE_SIZE = 1_000
_BAD_KEYS = "refused the credentials"
_CAUSES = {
    "AccessDenied": "denied the listing. Check the credentials, and that they have s3:ListBucket",
    "NoSuchBucket": "has no such bucket",
    **dict.fromkeys(
        ["InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken"], _BAD_KEYS
    ),
    **dict.fromkeys(
        ["PermanentRedirect", "AuthorizationHeaderMalformed"], "has the bucket in another region"
    ),
    # The rest are botocore's exceptions.
    "NoCredentialsError": "was not asked, since no ambient credentials were found",
    "SSLError": "has a certificate that is not trusted. Set ca_file",
    **dict.fromkeys(["EndpointConnectionError", "ConnectionClosedError"], "cannot be reached"),
    **dict.fromkeys(["ConnectTimeoutError", "ReadTimeoutError"], "did not answer in time"),
}


class Denied(DependencyUnavailable):
    """S3 denied access to a listing."""


class Page(NamedTuple):
    """One page of a listing. Names are relative to the folder, and have no trailing slash."""

    folders: list[str]
    files: list[str]
    is_last: bool


class Bucket:
    def __init__(self, client: Any, name: str) -> None:
        self._client = client
        self._name = name

    def pages(self, prefix: str) -> Iterator[Page]:
        """Yield the pages of a folder's listing.

        If a page ends among one key's partitions, the rest of those partitions are skipped.
        """
        position: dict[str, str] = {}
        landmark = None
        for number in count(1):
            reply = self._list(prefix, MaxKeys=PAGE_SIZE, **position)
            folders = [each["Prefix"][len(prefix) :] for each in reply.get("CommonPrefixes", ())]
            files = [each["Key"][len(prefix) :] for each in reply.get("Contents", ())]
            token, last = reply.get("NextContinuationToken"), max(folders + files, default="")
            is_last = not reply["IsTruncated"]
            if not is_last and (not token or landmark == (last or token)):
                raise _failure("does not move on from one page of a listing to the next")
            yield Page([name.removesuffix("/") for name in folders], files, is_last)
            if is_last:
                return
            # Brent's algorithm finds a cycle of any length without remembering the pages.
            if number.bit_count() == 1:
                landmark = last or token
            if last.endswith("/") and partition_key(last):
                # `>` is the character after `=`.
                position = {"StartAfter": f"{prefix}{last.partition('=')[0]}>"}
            else:
                position = {"ContinuationToken": token}

    def _list(self, prefix: str, **options: object) -> Any:
        with failures_explained():
            reply = self._client.list_objects_v2(
                Bucket=self._name, Prefix=prefix, Delimiter="/", **options
            )
        if "IsTruncated" not in reply:
            raise _failure("answered with something that is not a listing")
        return reply


@contextmanager
def failures_explained() -> Iterator[None]:
    """Turn boto3's errors into `DependencyUnavailable` with a safe message.

    The originals can quote keys and replies, and have no common base class.
    """
    try:
        yield
    except LakegraphError:
        raise
    except Exception as error:
        reply = getattr(error, "response", None) or {}
        code = reply.get("Error", {}).get("Code") or type(error).__name__
        status = reply.get("ResponseMetadata", {}).get("HTTPStatusCode")
        what = _CAUSES.get(code, f"answered {status}" if status else f"could not be asked ({code})")
        kind = Denied if code == "AccessDenied" else DependencyUnavailable
        raise kind("S3", f"S3 {what}.") from None


def _failure(what: str) -> DependencyUnavailable:
    return DependencyUnavailable("S3", f"S3 {what}.")
