"""Creates the boto3 client for a bucket."""

from typing import Any

from lakegraph.model.errors import BadConfig
from lakegraph.runtime.aws import aws_config, aws_session
from lakegraph.sources.s3.settings import S3Settings

DEFAULT_REGION = "us-east-1"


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
