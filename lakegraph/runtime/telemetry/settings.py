"""The `[telemetry]` section."""

from typing import Literal

from pydantic import Field, SecretStr

from lakegraph.model.settings import Settings, WebAddress


class TelemetrySettings(Settings):
    # None is text on a terminal, and JSON elsewhere.
    log_format: Literal["json", "text"] | None = None
    log_requests: bool = True
    metrics_token: SecretStr | None = Field(None, min_length=16)
    traces_url: WebAddress | None = None
