"""An online shop's Delta tables: raw, then curated, then marts, loaded a day at a time."""

from datetime import date, timedelta
from pathlib import Path
from typing import Literal, NamedTuple

DAYS = 3


class Load(NamedTuple):
    description: str
    # Each query runs once a day, with that date as {day} and its number as {offset}.
    sql: str
    comments: dict[str, str]
    mode: Literal["append", "overwrite"] = "overwrite"


_UTC = "'Timestamp(Microsecond, Some(\"UTC\"))'"

TABLES = {
    "raw.customers": Load(
        "Customers, as copied from the shop's database.",
        """SELECT n AS customer_id, 'Customer ' || n AS name,
               ' Customer' || n || '@Example.com' AS email,
               '000-00-' || lpad(CAST(n AS VARCHAR), 4, '0') AS ssn,
               named_struct('city', ['Lyon', 'Porto', 'Graz'][n % 3 + 1],
                            'country', ['FR', 'PT', 'AT'][n % 3 + 1]) AS address
           FROM generate_series({offset} * 10 + 1, {offset} * 10 + 10) AS t(n)""",
        {"ssn": "Social security number."},
        "append",
    ),
    "raw.orders": Load(
        "Orders as they arrive, cancelled ones included.",
        f"""SELECT n AS order_id, n % ({{offset}} * 10 + 10) + 1 AS customer_id,
                ['paid', 'shipped', 'delivered', 'cancelled'][n % 4 + 1] AS status,
                CAST(n * 37 % 200 + 9.9 AS DECIMAL(12, 2)) AS amount,
                arrow_cast(TIMESTAMP '{{day}}' + INTERVAL '12 hours', {_UTC}) AS placed_at,
                [named_struct('sku', 'SKU-' || (n % 7), 'quantity', n % 3 + 1)] AS lines
            FROM generate_series({{offset}} * 40 + 1, {{offset}} * 40 + 40) AS t(n)""",
        {"amount": "In euros, with tax.", "lines": "One entry for each product."},
        "append",
    ),
    "curated.customers": Load(
        "One row for each customer, with a clean email address.",
        "SELECT customer_id, name, lower(trim(email)) AS email, ssn, address FROM raw_customers",
        {"ssn": "Social security number.", "address": "Where orders are sent."},
    ),
    "curated.orders": Load(
        "Orders that were not cancelled.",
        "SELECT * FROM raw_orders WHERE status <> 'cancelled'",
        {"amount": "In euros, with tax."},
    ),
    "marts.daily_revenue": Load(
        "Revenue for each day.",
        """SELECT CAST(placed_at AS DATE) AS day, count(*) AS orders, sum(amount) AS revenue
           FROM curated_orders GROUP BY 1""",
        {"day": "In UTC."},
    ),
    "marts.customer_value": Load(
        "What each customer has spent.",
        """SELECT c.customer_id, c.address['country'] AS country, sum(o.amount) AS lifetime_value,
               max(c.ssn) AS tax_ref
           FROM curated_customers c JOIN curated_orders o USING (customer_id) GROUP BY 1, 2""",
        {},
    ),
    "cogrion_system.load_audit": Load(
        "The platform's own bookkeeping. The API never shows it.",
        "SELECT DATE '{day}' AS day, count(*) AS rows_loaded FROM raw_customers",
        {},
        "append",
    ),
}


def plain_sql(table: str) -> str:
    """The query that builds a table, on one line and with the tables' own names."""
    sql = " ".join(TABLES[table].sql.split())
    return sql.replace("curated_", "curated.").replace("raw_", "raw.")


def load_days(today: date) -> list[date]:
    return [today - timedelta(days=DAYS - offset) for offset in range(DAYS)]


def write_tables(warehouse: Path, today: date) -> None:
    from deltalake import DeltaTable, QueryBuilder, write_deltalake

    for offset, day in enumerate(load_days(today)):
        queries = QueryBuilder()
        for name, load in TABLES.items():
            folder = warehouse.joinpath(*name.split("."))
            rows = queries.execute(load.sql.format(day=day, offset=offset)).read_all()
            write_deltalake(folder, rows, mode=load.mode, description=load.description)
            if offset == DAYS - 1:
                for column, comment in load.comments.items():
                    DeltaTable(folder).alter.set_column_metadata(column, {"comment": comment})
            queries.register(name.replace(".", "_"), DeltaTable(folder))
