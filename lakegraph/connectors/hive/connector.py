"""The connector for a Hive Metastore."""

from lakegraph.connectors.contract import Connector, TestedAgainst
from lakegraph.connectors.hive.client import HiveClient, HiveSettings
from lakegraph.connectors.hosting import CatalogProperties, TrinoCatalog
from lakegraph.connectors.metastores import TRINO_CONNECTORS, add_metastore, add_storage
from lakegraph.model.connections import ProviderRole
from lakegraph.model.entities import TableFormat


def _add_trino_properties(settings: HiveSettings, properties: CatalogProperties) -> None:
    add_metastore(properties, for_iceberg="hive_metastore", for_others="thrift")
    properties.add({"hive.metastore.uri": f"thrift://{settings.authority}"})
    add_storage(settings, properties)


HIVE = Connector(
    kind="hive",
    title="Hive Metastore",
    platform="hive",
    settings=HiveSettings,
    role=ProviderRole.REACHABILITY,
    connect=HiveClient,
    table_formats=(TableFormat.ICEBERG, TableFormat.HIVE, TableFormat.DELTA),
    trino=TrinoCatalog(TRINO_CONNECTORS, _add_trino_properties),
    tested_against=TestedAgainst.REAL,
)
