"""The connector for a ClickHouse server, over its HTTP interface."""

from lakegraph.connectors.clickhouse.client import ClickhouseClient
from lakegraph.connectors.clickhouse.interface import ClickhouseSettings
from lakegraph.connectors.contract import Connector, TestedAgainst
from lakegraph.model.connections import ProviderRole

CLICKHOUSE = Connector(
    kind="clickhouse",
    title="ClickHouse",
    platform="clickhouse",
    settings=ClickhouseSettings,
    role=ProviderRole.QUERY,
    connect=ClickhouseClient,
    dialect="clickhouse",
    # Its statements run on ClickHouse's own engine, behind a double of the HTTP interface.
    tested_against=TestedAgainst.DOUBLE,
)
