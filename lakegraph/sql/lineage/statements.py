"""What each kind of statement does."""

from lakegraph.sql.lineage.deadline import Deadline, Unreadable
from lakegraph.sql.lineage.namespace import Namespace
from lakegraph.sql.lineage.results import Analysis


def analyse_by_parsing(
    sql: str, dialect: str | None, namespace: Namespace, deadline: Deadline
) -> Analysis:
    raise Unreadable("This kind of statement is not understood.")
