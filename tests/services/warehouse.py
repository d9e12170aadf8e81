"""What the test Trino holds, and who may see it."""

SERVICE_USER = "lakegraph"

STATEMENTS = [
    *(
        f"CREATE SCHEMA hive.{schema}"
        for schema in ("raw", "curated", "finance", "cogrion_system", "bare")
    ),
    """CREATE TABLE delta.raw.orders (
        id bigint NOT NULL COMMENT 'Order number',
        amount decimal(12,2),
        placed_at timestamp(3) with time zone,
        ship_to row(city varchar, "post code" varchar),
        lines array(row(sku varchar, quantity integer))
    ) COMMENT 'Orders as they arrive' WITH (location = 's3://lake/warehouse/raw/orders')""",
    "INSERT INTO delta.raw.orders (id, amount) VALUES (1, 9.50)",
    "CREATE TABLE delta.curated.orders AS SELECT id, amount FROM delta.raw.orders",
    "CREATE TABLE delta.curated.customers AS SELECT 1 AS id, 'a' AS name, '0' AS ssn",
    "CREATE TABLE delta.finance.salaries AS SELECT 1 AS id, 100 AS salary",
    "CREATE TABLE delta.cogrion_system.dq_tables AS SELECT 1 AS id",
    "CREATE TABLE iceberg.curated.events AS SELECT 1 AS id, varchar 'click' AS kind",
    "CREATE TABLE iceberg.curated.secrets AS SELECT 1 AS id",
    "CREATE TABLE hive.raw.clicks AS SELECT 1 AS id",
    "CREATE VIEW delta.curated.big_orders COMMENT 'Over 100'"
    " AS SELECT id FROM delta.curated.orders",
    "CREATE VIEW delta.curated.payroll AS SELECT id FROM delta.finance.salaries",
    "CREATE MATERIALIZED VIEW iceberg.curated.event_counts"
    " AS SELECT count(*) AS n FROM iceberg.curated.events",
    'CREATE SCHEMA memory."it\'s; odd"',
    'CREATE TABLE memory."it\'s; odd"."a.b ""c"" 表" AS SELECT 1 AS "x.y", ROW(1, 2) AS pair',
]

ALL = ["SELECT", "INSERT", "DELETE", "UPDATE", "OWNERSHIP", "GRANT_SELECT"]
SEES_ALL = f"root|{SERVICE_USER}|everything|keeper"

# The users `everything`, `some` and `nothing` see what their names say.
RULES = {
    "catalogs": [
        {"user": SEES_ALL, "allow": "all"},
        {"user": "some", "catalog": "delta|iceberg", "allow": "read-only"},
    ],
    "schemas": [{"user": SEES_ALL, "owner": True}],
    "tables": [
        {"user": SEES_ALL, "privileges": ALL},
        {"user": "some", "catalog": "iceberg", "table": "secrets", "privileges": []},
        {
            "user": "some",
            "schema": "curated",
            "table": "customers",
            "privileges": ["SELECT"],
            "columns": [{"name": "ssn", "allow": False}],
        },
        {"user": "some", "schema": "curated|cogrion_system", "privileges": ["SELECT"]},
    ],
    "procedures": [{"user": SEES_ALL, "privileges": ["EXECUTE"]}],
    "impersonation": [{"original_user": SERVICE_USER, "new_user": "everything|some|nothing"}],
}

# Engine settings with which a sync takes a fraction of the time.
ONLY_DELTA = {"metastores": [], "exclude_catalogs": ["hive", "iceberg", "memory", "redirecting"]}


def engine_settings(trino):
    metastore = {
        "catalogs": ["delta", "iceberg", "hive"],
        "namespaces": ["hive://hms:9083"],
        "locations": ["s3://lake/warehouse"],
    }
    return {
        "kind": "trino",
        "url": trino.url,
        "ca_file": trino.ca_file,
        "service_token": trino.issuer.token(SERVICE_USER),
        "metastores": [metastore],
        "exclude_catalogs": ["redirecting"],
        "sync_interval_seconds": 0,
    }
