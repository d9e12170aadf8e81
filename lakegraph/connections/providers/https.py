"""The keys of a system that is called over HTTP."""

from pydantic import Field

from lakegraph.connections.providers.contract import ConnectionSettings
from lakegraph.model.settings import LocalPath
from lakegraph.runtime.http import require_confidential


class HttpsSettings(ConnectionSettings):
    ca_file: LocalPath | None = Field(
        None, description="The authorities to trust, as PEM, instead of the system's."
    )
    allow_plain_http: bool = Field(
        False, description="Lets secrets go over http, on a network that you trust."
    )

    def require_https(self, *keys: str) -> None:
        for key in keys:
            if (url := getattr(self, key)) and not self.allow_plain_http:
                require_confidential(key, url)
