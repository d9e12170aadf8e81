"""The installed kinds of source."""

from lakegraph.runtime.plugins import Registry
from lakegraph.sources.contract import SourceKind

SOURCE_KINDS: Registry[SourceKind] = Registry("lakegraph.sources")
