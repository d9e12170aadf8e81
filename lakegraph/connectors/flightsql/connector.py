"""The connector for one catalog of a server that speaks Arrow Flight SQL."""

from lakegraph.connectors.contract import Connector, TestedAgainst
from lakegraph.connectors.flightsql.client import FlightSqlClient
from lakegraph.connectors.flightsql.settings import FlightSqlSettings
from lakegraph.model.connections import ProviderRole

FLIGHTSQL = Connector(
    kind="flightsql",
    title="Arrow Flight SQL",
    platform="flightsql",
    settings=FlightSqlSettings,
    role=ProviderRole.QUERY,
    connect=FlightSqlClient,
    drivers=["adbc_driver_flightsql", "pyarrow"],
    extra="flightsql",
    dialect="duckdb",
    tested_against=TestedAgainst.DOUBLE,
)
