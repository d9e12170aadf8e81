"""The store's tables. docs/architecture.md says how they relate."""

# ruff: noqa: F403
from lakegraph.store.tables.alerts import *
from lakegraph.store.tables.base import *
from lakegraph.store.tables.derived import *
from lakegraph.store.tables.facts import *
from lakegraph.store.tables.monitors import *
from lakegraph.store.tables.profiling import *
from lakegraph.store.tables.system import *
from lakegraph.store.tables.workspace import *
