"""The entry point that finds the lineage of one SQL statement."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeAlias

from lakegraph.model.entities import Field
from lakegraph.platforms import dialect_of
from lakegraph.sql.lineage.housekeeping import analyse_housekeeping
from lakegraph.sql.lineage.lexer import code_of
from lakegraph.sql.lineage.mentions import mentioned_tables
from lakegraph.sql.lineage.namespace import LookupFailed, Namespace
from lakegraph.sql.lineage.results import Analysis, TableName, Unreadable
from lakegraph.sql.lineage.skimming import salvage_lineage

# A table's complete columns, or None if they are unknown.
ColumnsOf: TypeAlias = Callable[[TableName], Sequence[Field] | None]


def no_columns(table: TableName) -> None:
    return None


def analyse(
    sql: str,
    *,
    dialect: str | None,
    defaults: TableName = (),
    columns_of: ColumnsOf = no_columns,
    seconds: float = 5,
) -> Analysis:
    """Analyse a statement. Bad SQL gives a `problem`, and only errors of `columns_of` are raised.

    `defaults` are the parts before a bare table name, such as `(catalog, schema)`; an empty string
    stands for one that is unknown. `columns_of` is called once for each table, and its time does
    not count against `seconds`.
    """
    return analyse_in(Namespace(defaults, columns_of), sql, dialect, seconds)


def analyse_in(namespace: Namespace, sql: str, dialect: str | None, seconds: float) -> Analysis:
    # sqlglot is slow to import, and most requests never need it.
    from lakegraph.sql.lineage.statements import analyse_by_parsing

    dialect = dialect and (dialect_of(dialect) or dialect)
    salvage = partial(salvage_lineage, sql, dialect, namespace)
    try:
        if housekeeping := analyse_housekeeping(sql, dialect, namespace):
            return housekeeping
        analysis = analyse_by_parsing(sql, dialect, namespace, seconds)
    except LookupFailed as failure:
        raise failure.error from None
    except Unreadable as error:
        analysis = salvage(str(error))
    except RecursionError:
        analysis = salvage("The statement is nested too deeply.")
    except Exception:
        # On odd text sqlglot raises more than its own errors, and builds odd trees.
        analysis = salvage("The statement could not be understood.")
    # A function or a trigger moves no data when it is made, and still depends on its tables.
    has_no_effect = analysis == Analysis((), mentions=analysis.mentions)
    if analysis.problem or (has_no_effect and _defines(sql, dialect)):
        return replace(analysis, mentions=mentioned_tables(sql, dialect, namespace.defaults))
    return analysis


def _defines(sql: str, dialect: str | None) -> bool:
    return any(t.keyword in ("CREATE", "DECLARE", "SET") for t in islice(code_of(sql, dialect), 1))
