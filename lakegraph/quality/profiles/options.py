"""Checks a profile's options against a table's columns and the limits."""

from collections.abc import Sequence

from lakegraph.model.entities import Column
from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits
from lakegraph.model.profiles import ProfileOptions
from lakegraph.sql.literals import named_column


def checked_options(
    options: ProfileOptions, visible: Sequence[Column], limits: Limits
) -> ProfileOptions:
    """Validate the options, and spell their columns as the table does."""
    columns, percent, max_rows, _ = options
    if percent is not None and not 0 < percent <= 100:
        raise BadInput("`samplePercent` must be above 0, and at most 100.", ["samplePercent"])
    if max_rows is not None and max_rows < 1:
        raise BadInput("`maxRows` must be at least 1.", ["maxRows"])
    row_limit(options, len(visible if columns is None else columns), limits)
    if columns is not None:
        given = enumerate(columns)
        columns = [named_column(visible, path, ["columns", index]).path for index, path in given]
        if not columns or len(set(columns)) < len(columns):
            raise BadInput("Name at least one column, and each only once.", ["columns"])
    return options._replace(columns=columns, sample_percent=None if percent == 100 else percent)


def row_limit(options: ProfileOptions, column_count: int, limits: Limits) -> int:
    """Return the most rows to read of so many columns, or raise if that is over a limit.

    The default is a power of ten, so that it does not tell how many columns are hidden.
    """
    limits.check("profile_columns", column_count, "The number of `columns` to profile")
    fitting = limits.profile_values // max(column_count, 1)
    rows: int = options.max_rows or 10 ** (len(str(fitting)) - 1)
    limits.check("profile_values", rows * column_count, "`maxRows` times the number of columns")
    return rows
