"""The `[mcp]` section."""

from pydantic import Field

from lakegraph.model.settings import Settings


class McpSettings(Settings):
    enabled: bool = True
    editing: bool = False
    previews: bool = False
    # In UTF-8, so that it bounds the tokens of any script.
    reply_bytes: int = Field(12_000, ge=6_000)
    # Default: the endpoint's public URL, and the API's audience.
    audiences: tuple[str, ...] = ()
    scopes: tuple[str, ...] = ()
