"""A month of the queries that people and tools ran on the lake, as a query log has them."""

from collections.abc import Iterator
from datetime import datetime, timedelta

DAYS = 30
# Each query with its users, and the days between their runs of it.
QUERIES = {
    "SELECT status, count(*), sum(amount) FROM curated.orders "
    "WHERE placed_at >= DATE '{day}' GROUP BY status": {"superset": 1, "analyst": 3},
    "SELECT c.name, sum(o.amount) AS spent FROM curated.orders o "
    "JOIN curated.customers c ON c.customer_id = o.customer_id "
    "GROUP BY c.name ORDER BY spent DESC LIMIT 10": {"analyst": 2, "admin": 7},
    "SELECT order_id, status FROM curated.orders WHERE customer_id = {number}": {"helpdesk": 2},
    "SELECT s.landing_page, count(o.order_id) FROM curated.sessions s "
    "LEFT JOIN curated.orders o ON o.customer_id = s.customer_id GROUP BY 1": {"analyst": 5},
    "SELECT day, revenue FROM marts.daily_revenue WHERE day >= DATE '{day}'": {"superset": 1},
    "SELECT page, avg(load_ms) FROM raw.page_views GROUP BY page": {"admin": 4},
}


def query_log(now: datetime) -> Iterator[dict[str, str]]:
    for days_ago in range(DAYS):
        for hours, (sql, users) in enumerate(QUERIES.items(), 1):
            at = now - timedelta(days=days_ago, hours=hours)
            text = sql.format(day=at.date(), number=days_ago + 1)
            for user, pause in users.items():
                if days_ago % pause == 0:
                    yield {"query": text, "user": user, "created": at.isoformat()}
