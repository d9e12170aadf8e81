"""The `[cache]` section."""

from pydantic import PositiveInt

from lakegraph.model.limits import MIB
from lakegraph.model.settings import Settings


class CacheSettings(Settings):
    max_bytes: PositiveInt = 64 * MIB
    record_bytes: PositiveInt = 192 * MIB
