"""The connector for a folder of Delta tables."""

from lakegraph.connectors.contract import Connector, TestedAgainst
from lakegraph.connectors.lake.engine import LakeEngine, LakeSettings
from lakegraph.model.connections import ProviderRole

LAKE = Connector(
    kind="lake",
    title="A folder of Delta tables",
    platform="delta-lake",
    settings=LakeSettings,
    role=ProviderRole.QUERY,
    connect=LakeEngine,
    is_engine=True,
    tested_against=TestedAgainst.REAL,
)
