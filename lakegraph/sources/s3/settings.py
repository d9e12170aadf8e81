"""Which bucket is walked, and as whom."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import AfterValidator, PositiveInt, SecretStr, StringConstraints, model_validator

from lakegraph.model.reach import Endpoint
from lakegraph.model.settings import WebAddress
from lakegraph.runtime.http import WebSettings
from lakegraph.sources.contract import SourceSettings
from lakegraph.sources.table_names import SettingText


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
    # Of a store other than Amazon's.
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
