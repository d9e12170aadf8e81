"""The tuning properties that an admin may add to a Trino catalog, and their names in each release.

The allow list is matched exactly, so no alias or other spelling gets by. None of its properties
names a host, a file, a class, a login or a secret, or changes who may do what.
"""

import re
from collections.abc import Mapping
from difflib import get_close_matches

from lakegraph.connectors.hosting import ENGINE_CREDENTIALS, ENGINE_TRUST, CatalogProperties
from lakegraph.model.errors import BadInput


def _keys(prefix: str, names: str) -> frozenset[str]:
    return frozenset(prefix + name for name in names.split())


_JDBC = _keys(
    "",
    """aggregation-pushdown.enabled complex-expression-pushdown.enabled join-pushdown.enabled
    join-pushdown.strategy topn-pushdown.enabled domain-compaction-threshold statistics.enabled
    dynamic-filtering.enabled dynamic-filtering.wait-timeout write.batch-size write.parallelism
    metadata.cache-ttl metadata.cache-missing metadata.cache-maximum-size metadata.tables.cache-ttl
    metadata.schemas.cache-ttl metadata.statistics.cache-ttl unsupported-type-handling
    case-insensitive-name-matching.cache-ttl jdbc-types-mapped-to-varchar""",
)
_DECIMALS = _keys("decimal-", "mapping default-scale rounding-mode")
_FILES = (
    _keys("fs.", "s3.enabled gcs.enabled azure.enabled hadoop.enabled")
    | _keys("s3.", "max-connections max-error-retries streaming.part-size sse.type")
    | _keys("parquet.", "max-read-block-size max-buffer-size use-bloom-filter ignore-statistics")
    | _keys("parquet.writer.", "row-group-size page-size batch-size")
)
_METASTORE = _keys("hive.metastore.glue.", "max-connections max-error-retries") | _keys(
    "hive.metastore.thrift.client.", "connect-timeout read-timeout max-retries max-retry-time"
)
_EACH_FORMAT = """compression-codec target-max-file-size table-statistics-enabled
    projection-pushdown-enabled query-partition-filter-required dynamic-filtering.wait-timeout"""
_ICEBERG = """file-format format-version max-partitions-per-writer unique-table-location
    sorted-writing-enabled expire-snapshots.min-retention remove-orphan-files.min-retention
    rest-catalog.nested-namespace-enabled rest-catalog.vended-credentials-enabled
    rest-catalog.view-endpoints-enabled rest-catalog.case-insensitive-name-matching"""
_HIVE = """storage-format recursive-directories ignore-absent-partitions timestamp-precision
    max-partitions-per-scan max-partitions-per-writers max-split-size hive-views.enabled
    parquet.use-column-names orc.use-column-names parquet.time-zone orc.time-zone
    partition-projection-enabled metastore-cache-ttl metastore-refresh-interval"""
_DELTA = """max-partitions-per-writer max-split-size unique-table-location metadata.cache-ttl
    enable-non-concurrent-writes vacuum.min-retention parquet.time-zone"""

ALLOWED: Mapping[str, frozenset[str]] = {
    "postgresql": _JDBC | _DECIMALS | {"postgresql.array-mapping"},
    "mysql": _JDBC | _DECIMALS | _keys("mysql.", "connection-timeout max-reconnects"),
    "mariadb": _JDBC | _DECIMALS,
    "sqlserver": _JDBC
    | _keys("sqlserver.", "snapshot-isolation.disabled bulk-copy-for-write.enabled"),
    "oracle": _JDBC
    | _keys("oracle.", "number.default-scale number.rounding-mode remarks-reporting.enabled")
    | _keys("oracle.", "synonyms.enabled connection-pool.max-size connection-pool.min-size"),
    "iceberg": _FILES | _METASTORE | _keys("iceberg.", f"{_EACH_FORMAT} {_ICEBERG}"),
    "hive": _FILES | _METASTORE | _keys("hive.", f"{_EACH_FORMAT} {_HIVE}"),
    "delta_lake": _FILES | _METASTORE | _keys("delta.", f"{_EACH_FORMAT} {_DELTA}"),
}
_CONSENTS = frozenset({ENGINE_TRUST, ENGINE_CREDENTIALS})
_VALUE = re.compile(r"[\w .,/+-]{1,500}", re.ASCII)
# Each property that Trino renamed, with the release that did so and its name before that.
_RENAMED = {
    **{f"fs.{name}.enabled": (481, f"fs.native-{name}.enabled") for name in ("s3", "gcs", "azure")},
    "iceberg.expire-snapshots.min-retention": (464, "iceberg.expire_snapshots.min-retention"),
    "iceberg.remove-orphan-files.min-retention": (464, "iceberg.remove_orphan_files.min-retention"),
    "parquet.writer.row-group-size": (482, "parquet.writer.block-size"),
}
_NEWEST_NAMES = {old: new for new, (_, old) in _RENAMED.items()}


def tuned_properties(connector: str, properties: CatalogProperties) -> dict[str, str]:
    """Return a connector's properties and an admin's, named as the hosting release names them.

    No error quotes a value, which could be a misplaced secret.
    """
    request, values = properties.request, dict(properties.values)
    allowed = {*ALLOWED.get(connector, ()), *request.template.tuning, *_CONSENTS} - values.keys()
    for given, value in request.properties.items():
        key, at = _NEWEST_NAMES.get(given, given), ["properties", given]
        if key in properties.values:
            raise BadInput(f"{given} comes from the connection, and cannot be set here.", at)
        if key not in allowed:
            message = f"{given} is not among the tuning properties that may be set for {connector}."
            raise BadInput(message, at, get_close_matches(key.strip().lower(), sorted(allowed)))
        if key in values:
            raise BadInput(f"{given} is set twice, under its old name and its new one.", at)
        if not _VALUE.fullmatch(value):
            raise BadInput(f"{given} takes only letters, digits, spaces and _ . , / + -", at)
        if key not in _CONSENTS:
            values[key] = value
    older = {
        new: old for new, (since, old) in _RENAMED.items() if not properties.is_at_least(since)
    }
    return {older.get(key, key): value for key, value in values.items()}
