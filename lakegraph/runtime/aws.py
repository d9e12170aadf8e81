"""Sets up boto3 so that it reads no profile or endpoint from this machine unless told to."""

import os
from typing import Any

from lakegraph.runtime.retries import ATTEMPTS

# As botocore has them: the key in its files, the environment variable, the default, a converter.
_NO_PROFILE = {
    "profile": (None, None, None, None),
    "config_file": (None, None, os.devnull, None),
    "credentials_file": (None, None, os.devnull, None),
}


def aws_session(*, is_ambient: bool) -> Any:
    """Create a session. A client that signs, and is given no keys, still looks for some."""
    import boto3
    import botocore.session

    context = botocore.session.Session(None if is_ambient else _NO_PROFILE)
    return boto3.Session(botocore_session=context)


def aws_config(seconds: float, **more: object) -> Any:
    """Configure a client. `seconds` is for one request, with its retries."""
    import botocore.config

    return botocore.config.Config(
        # The mode `auto` would ask the instance metadata service for its region.
        defaults_mode="legacy",
        ignore_configured_endpoint_urls=True,
        connect_timeout=seconds / ATTEMPTS,
        read_timeout=seconds / ATTEMPTS,
        retries={"mode": "standard", "total_max_attempts": ATTEMPTS},
        **more,
    )
