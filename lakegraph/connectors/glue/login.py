"""A client of Glue, as the connection's key, machine or role."""

import threading
from datetime import UTC, datetime, timedelta
from typing import Any

from lakegraph.connectors.glue.settings import GlueSettings
from lakegraph.runtime.aws import aws_config, aws_session

REQUEST_SECONDS = 60
RENEWED_BEFORE = timedelta(minutes=5)


class Login:
    def __init__(self, settings: GlueSettings) -> None:
        self._settings = settings
        self._session = aws_session(is_ambient=settings.use_ambient_credentials)
        # A session's clients can be shared between threads, but the session cannot.
        self._lock = threading.Lock()
        self._glue: Any = None
        self._renew_at: datetime | None = None

    def glue(self) -> Any:
        with self._lock:
            if self._glue is None or (self._renew_at and datetime.now(UTC) >= self._renew_at):
                self._glue = self._log_in()
            return self._glue

    def close(self) -> None:
        if self._glue:
            self._glue.close()

    def _log_in(self) -> Any:
        settings = self._settings
        keys = {
            f"aws_{name}": secret.get_secret_value()
            for name in ("access_key_id", "secret_access_key")
            if (secret := getattr(settings, name))
        }
        if not settings.role_arn:
            return self._client("glue", **keys)
        condition = {"ExternalId": settings.external_id} if settings.external_id else {}
        role = self._client("sts", **keys).assume_role(
            RoleArn=settings.role_arn, RoleSessionName="lakegraph", **condition
        )["Credentials"]
        self._renew_at = role["Expiration"] - RENEWED_BEFORE
        return self._client(
            "glue",
            aws_access_key_id=role["AccessKeyId"],
            aws_secret_access_key=role["SecretAccessKey"],
            aws_session_token=role["SessionToken"],
        )

    def _client(self, service: str, **keys: str) -> Any:
        settings = self._settings
        return self._session.client(
            service,
            endpoint_url=settings.url_of(service),
            region_name=settings.region,
            verify=settings.ca_file and str(settings.ca_file),
            config=aws_config(REQUEST_SECONDS),
            **keys,
        )
