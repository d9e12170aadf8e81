"""The `[store]` section of the config file."""

from pathlib import Path

from pydantic import PositiveFloat, PositiveInt, SecretStr, ValidationInfo, field_validator
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from lakegraph.model.settings import Settings, from_config_folder


class StoreSettings(Settings):
    url: SecretStr = SecretStr("sqlite:///lakegraph.db")
    readers: PositiveInt = 8
    # The time limit for one statement that reads, on PostgreSQL.
    timeout_seconds: PositiveFloat = 15

    @field_validator("url")
    @classmethod
    def _with_driver(cls, secret: SecretStr, info: ValidationInfo) -> SecretStr:
        try:
            url = make_url(secret.get_secret_value())
        except (ArgumentError, ValueError):
            raise ValueError("must look like sqlite:///FILE or postgresql://USER@HOST/DB") from None
        if url.get_backend_name() in ("postgresql", "postgres"):
            url = url.set(drivername="postgresql+psycopg")
        elif url.get_backend_name() != "sqlite":
            raise ValueError("must start with sqlite:// or postgresql://")
        elif url.database in (None, "", ":memory:"):
            raise ValueError("must name a file, as in sqlite:///lakegraph.db")
        else:
            url = url.set(database=str(from_config_folder(Path(str(url.database)), info)))
        return SecretStr(url.render_as_string(hide_password=False))
