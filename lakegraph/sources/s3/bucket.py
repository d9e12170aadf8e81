"""The settings of the `s3` source, and a client that lists a bucket one page at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, PositiveInt, SecretStr, StringConstraints, model_validator

from lakegraph.model.errors import BadConfig, DependencyUnavailable, LakegraphError
from lakegraph.model.reach import Endpoint
from lakegraph.model.settings import WebAddress
from lakegraph.runtime.aws import aws_config, aws_session
from lakegraph.runtime.http import WebSettings
from lakegraph.sources.contract import SourceSettings
from lakegraph.sources.s3.names import partition_key
from lakegraph.sources.table_names import SettingText

DEFAULT_REGION = "us-east-1"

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


def _bucket(name: str) -> str:
    if not name.isascii() or not name.translate(str.maketrans("", "", "._-")).isalnum():
        raise ValueError("must be only the bucket's name. Give a folder in it as prefix")
    return name


def _folder(prefix: str) -> str:
    if "://" in prefix:
        raise ValueError("must be a folder in the bucket, such as warehouse/raw")
    return f"{prefix.strip('/')}/".removeprefix("/")


class S3Settings(SourceSettings, WebSettings):
    bucket: Annotated[SettingText, AfterValidator(_bucket)]
    prefix: Annotated[str, AfterValidator(_folder)] = ""
    # The address of a store other than Amazon's.
    url: WebAddress | None = None
    region: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9-]*$")] | None = None
    access_key_id: SecretStr | None = None
    secret_access_key: SecretStr | None = None
    session_token: SecretStr | None = None
    use_ambient_credentials: bool = False
    exclude: tuple[SettingText, ...] = ()
    max_paths: PositiveInt = 100_000

    def endpoints(self) -> Iterator[Endpoint]:
        yield from super().endpoints()
        if not self.url:
            yield Endpoint("bucket", f"{self.bucket.lower()}.s3.amazonaws.com", 443)

    @model_validator(mode="after")
    def _has_one_identity(self) -> Self:
        keys = (self.access_key_id, self.secret_access_key)
        if any(key is not None for key in (*keys, self.session_token)):
            if not all(keys):
                raise ValueError("access_key_id and secret_access_key are both needed")
            if self.use_ambient_credentials:
                raise ValueError("use_ambient_credentials cannot be set together with keys")
        return self


def connect(settings: S3Settings) -> Any:
    is_ambient = settings.use_ambient_credentials
    try:
        import botocore

        session = aws_session(is_ambient=is_ambient)
    except ImportError:
        raise BadConfig("The s3 source needs boto3: install the `s3` extra.") from None

    keys = {
        f"aws_{name}": secret.get_secret_value()
        for name in ("access_key_id", "secret_access_key", "session_token")
        if (secret := getattr(settings, name))
    }
    config = aws_config(
        settings.timeout_seconds,
        # With keys, or with no signature to make, botocore looks for no credentials.
        signature_version="s3v4" if keys or is_ambient else botocore.UNSIGNED,
        s3={"addressing_style": "path" if settings.url else "auto"},
    )
    return session.client(
        "s3",
        endpoint_url=settings.url,
        region_name=settings.region or (None if is_ambient else DEFAULT_REGION),
        verify=settings.ca_file and str(settings.ca_file),
        config=config,
        **keys,
    )


class Denied(DependencyUnavailable):
    """S3 denied access to a listing."""


class Page(NamedTuple):
    """One page of a listing. Names are relative to the folder, and have no trailing slash."""

    folders: list[str]
    files: list[str]
    is_last: bool


@dataclass
class Bucket:
    client: Any
    name: str

    def pages(self, prefix: str) -> Iterator[Page]:
        """Yield a folder's pages. If one ends among a key's partitions, the rest are skipped."""
        position: dict[str, str] = {}
        landmark = None
        for number in count(1):
            reply = self._list(Prefix=prefix, MaxKeys=PAGE_SIZE, **position)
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

    def _list(self, **options: object) -> Any:
        with failures_explained():
            reply = self.client.list_objects_v2(Bucket=self.name, Delimiter="/", **options)
        if "IsTruncated" not in reply:
            raise _failure("answered with something that is not a listing")
        return reply


@contextmanager
def failures_explained() -> Iterator[None]:
    """Replace boto3's errors, which can quote keys and replies, and share no base class."""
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
