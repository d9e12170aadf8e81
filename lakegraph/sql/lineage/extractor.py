"""The entry point that finds the lineage of one SQL statement."""

from dataclasses import replace
from functools import partial
from itertools import islice

from lakegraph.platforms import dialect_of
from lakegraph.sql.lineage.housekeeping import analyse_housekeeping
from lakegraph.sql.lineage.lexer import code_of
from lakegraph.sql.lineage.loads import Load
from lakegraph.sql.lineage.mentions import mentioned_tables
from lakegraph.sql.lineage.moves import analyse_move
from lakegraph.sql.lineage.namespace import ColumnsOf, LookupFailed, Namespace, no_columns
from lakegraph.sql.lineage.results import Analysis, TableName, Unreadable
from lakegraph.sql.lineage.skimming import salvage_lineage
from lakegraph.sql.lineage.strings import Strings
from lakegraph.sql.lineage.tokens import opening_tokens, words

_ALWAYS_PARSED = words("SELECT WITH INSERT UPDATE DELETE MERGE")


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
    return analyse_in(Namespace(defaults, columns_of), sql, dialect_named(dialect), seconds)


def dialect_named(platform_or_dialect: str | None) -> str | None:
    return platform_or_dialect and (dialect_of(platform_or_dialect) or platform_or_dialect)


def analyse_in(
    namespace: Namespace, sql: str, dialect: str | None, seconds: float, wants_result: bool = False
) -> Analysis:
    """Analyse a statement of a script. `wants_result` adds a flow for the rows that it returns."""
    resolved = Strings(dialect, namespace.texts_of).with_identifiers(sql)
    salvage = partial(salvage_lineage, resolved, dialect, namespace)
    try:
        analysis = _analyse(namespace, resolved, dialect, seconds, wants_result)
    except LookupFailed as failure:
        raise failure.error from None
    except Unreadable as error:
        analysis = salvage(str(error))
    except RecursionError:
        analysis = salvage("The statement is nested too deeply.")
    except Exception:
        # On odd text sqlglot raises more than its own errors, and builds odd trees.
        analysis = salvage("The statement could not be understood.")
    if analysis.problem:
        return replace(analysis, mentions=mentioned_tables(sql, dialect, namespace.defaults))
    return analysis


def _analyse(
    namespace: Namespace, sql: str, dialect: str | None, seconds: float, wants_result: bool
) -> Analysis:
    # sqlglot is slow to import, and most requests never need it.
    from lakegraph.sql.lineage.statements import analyse_by_parsing

    verb, second, *_ = *(token.keyword for token in islice(code_of(sql, dialect), 2)), "", ""
    may_export = dialect == "mysql" and "FILE" in sql.upper()
    if verb not in _ALWAYS_PARSED or second == "STATISTICS" or may_export:
        tokens = opening_tokens(sql, dialect)
        inner = partial(analyse_in, namespace, dialect=dialect, seconds=seconds)
        analysis = (
            Load(sql, tokens, dialect, namespace, inner).analysis()
            or analyse_move(tokens, dialect, namespace)
            or analyse_housekeeping(tokens, dialect, namespace)
        )
        if analysis:
            return analysis
    return analyse_by_parsing(sql, dialect, namespace, seconds, wants_result)
