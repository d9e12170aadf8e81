"""Compiling SQL anew for each test's store would take a quarter of most tests' time."""

from functools import partial

import sqlalchemy

from lakegraph.store import connect


class _CompiledStatements(dict):
    """SQLAlchemy's keys begin with the dialect object, of which each engine has its own."""

    def get(self, key):
        return super().get((type(key[0]), *key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((type(key[0]), *key[1:]), compiled)


def share_compiled_statements():
    """From now on, a store of this process finds them compiled, as in a server that has run."""
    shared = {"compiled_cache": _CompiledStatements()}
    connect.create_engine = partial(sqlalchemy.create_engine, execution_options=shared)
