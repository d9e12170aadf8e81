"""The base class and field types from which every package's settings model is built."""

import ipaddress
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationInfo

OUT_OF_REACH = "leads outside the folders that reach.folders gives this workspace"


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, validate_default=True, hide_input_in_errors=True
    )


def anywhere(_: Path) -> bool:
    return True


def path_check_in(context: Mapping[str, Any] | None) -> Callable[[Path], bool]:
    """Return the function that says which paths the settings under validation may name."""
    check: Callable[[Path], bool] = (context or {}).get("may_read", anywhere)
    return check


def from_config_folder(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context["folder"] if info.context else Path()
    try:
        path = (folder / path.expanduser()).resolve()
    except (RuntimeError, OSError) as error:
        raise ValueError(f"cannot be followed: {error}") from None
    # This comes before any other validator, whose message could reveal what is at the path.
    if not path_check_in(info.context)(path):
        raise ValueError(f"it {OUT_OF_REACH}")
    return path


def parsed_value(text: str) -> Any:
    """Parse a variable's list or table as JSON. Anything else stays text for the model."""
    if text.startswith(("[", "{")):
        with suppress(ValueError):
            return json.loads(text)
    return text


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_confidential(url: str) -> bool:
    """Check whether traffic to a URL is safe from eavesdropping: HTTPS, or loopback."""
    address = urlsplit(url)
    return address.scheme == "https" or is_loopback(address.hostname or "")


def _web_address(url: str) -> str:
    address = urlsplit(url)
    if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
        raise ValueError("must be an http:// or https:// address")
    if address.username or address.password:
        raise ValueError("must not hold a user name or password")
    return url


def _confidential(url: str) -> str:
    if not is_confidential(url):
        raise ValueError("must use https, except on loopback")
    return url


LocalPath = Annotated[Path, AfterValidator(from_config_folder)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
ConfidentialAddress = Annotated[WebAddress, AfterValidator(_confidential)]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$")]
# An interval in seconds, up to a year. 0 means never.
Interval = Annotated[float, Field(ge=0, le=366 * 86_400)]
