"""What a piece of SQL text names."""

import logging
import re


def tables_named(sql: str, dialect: str | None) -> set[tuple[str, ...]] | None:
    """Each table's name, with as many parts as the text gives. None if it cannot be parsed."""
    # sqlglot is slow to import, and most requests never need it.
    import sqlglot
    from sqlglot import exp
    from sqlglot.optimizer.scope import traverse_scope

    # Its warnings quote the statement, which may hold literals.
    logging.getLogger("sqlglot").setLevel(logging.CRITICAL)
    known_dialect = dialect if dialect and sqlglot.Dialect.get(dialect) else None
    names = set()
    try:
        for statement in filter(None, sqlglot.parse(sql, dialect=known_dialect)):
            if statement.find(exp.Command):
                return None
            common_expressions = {
                id(table)
                for scope in traverse_scope(statement)
                for table in scope.tables
                if not table.db and table.name.lower() in map(str.lower, scope.cte_sources)
            }
            for table in statement.find_all(exp.Table):
                if not table.name:
                    # A table function reads what its arguments say, in a language of its own.
                    return None
                if id(table) not in common_expressions:
                    names.add(tuple(part.name for part in table.parts))
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None
    return names


def possible_names(sql: str) -> set[tuple[str, ...]]:
    """For text that cannot be parsed: each word, and each dotted chain, might name a table."""
    unquoted = re.sub(r'["`\[\]]', "", sql)
    return {tuple(chain.split(".")) for chain in re.findall(r"\w+(?:\.\w+)*", unquoted)}


def mentions(sql: str, name: str) -> bool:
    """Whether `name` stands anywhere in the text as a whole word, comments included."""
    spellings = "|".join(map(re.escape, {name, name.replace('"', '""')}))
    return re.search(rf"(?<!\w)(?:{spellings})(?!\w)", sql, re.IGNORECASE) is not None
