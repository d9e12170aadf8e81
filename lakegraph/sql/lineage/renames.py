"""Reads the rename of a column from an ALTER statement's tokens."""

from lakegraph.sql.lineage.tokens import keywords_of, name_at, opening_tokens, skip_words, words

_BEFORE_A_TABLE = words("TABLE VIEW MATERIALIZED IF EXISTS ONLY")
_BEFORE_A_COLUMN = words("COLUMN IF EXISTS")


def renamed_column(sql: str, dialect: str | None) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    """Return the old and the new path, for `RENAME [COLUMN] a TO b` and `CHANGE [COLUMN] a b`."""
    tokens = opening_tokens(sql, dialect)
    keywords = keywords_of(tokens)
    if keywords[0] != "ALTER":
        return None
    _, verb_at = name_at(tokens, skip_words(keywords, 1, _BEFORE_A_TABLE), dialect)
    if keywords[verb_at] not in ("RENAME", "CHANGE") or keywords[verb_at + 1] in ("TO", "AS"):
        return None
    old, end = name_at(tokens, skip_words(keywords, verb_at + 1, _BEFORE_A_COLUMN), dialect)
    if keywords[verb_at] == "RENAME" and keywords[end] != "TO":
        return None
    new, _ = name_at(tokens, end + (keywords[verb_at] == "RENAME"), dialect)
    is_rename = old and new and old[-1].lower() != new[-1].lower()
    return (old, (*old[:-1], new[-1])) if is_rename else None
