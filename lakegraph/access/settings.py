"""The `[policy]` section."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, field_validator

from lakegraph.model.errors import BadInput
from lakegraph.model.paths import split_name
from lakegraph.model.settings import Settings, WebAddress
from lakegraph.model.text import label


class PolicySettings(Settings):
    internal_schemas: tuple[str, ...] = ("cogrion_system",)
    visibility_ttl_seconds: NonNegativeFloat = 60
    confirmation_days: int = Field(90, ge=1, le=3660)
    default_catalog: str | None = None
    access_request_url: WebAddress | None = None
    # The first is the one that is suggested for personal data.
    governed_tags: tuple[str, ...] = Field(("PII",), min_length=1)
    sample_values: bool = False
    previews: Literal["on", "masked", "off"] = "masked"
    # For each platform that no engine governs, the roles that may see it.
    restricted_platforms: dict[str, tuple[str, ...]] = {}  # noqa: RUF012

    @field_validator("internal_schemas")
    @classmethod
    def _are_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            try:
                parts = split_name(name)
            except BadInput as error:
                raise ValueError(error.message) from None
            if len(parts) > 2:
                raise ValueError(f"{name!r} must be `schema` or `catalog.schema`")
        return names

    @field_validator("governed_tags")
    @classmethod
    def _are_labels(cls, tags: tuple[str, ...]) -> tuple[str, ...]:
        try:
            return tuple(label(tag, ()) for tag in tags)
        except BadInput as error:
            raise ValueError(error.message) from None
