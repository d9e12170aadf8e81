"""Stores the register as one value, since each name resolution reads it in its own transaction."""

from functools import lru_cache

import orjson
from sqlalchemy import Connection

from lakegraph.model.register import Place, Register, Registered
from lakegraph.model.urn import UrnScheme
from lakegraph.store.installation import read_value, write_value
from lakegraph.store.transaction import Transaction

KEY = "register"


def read_register(db: Connection) -> Register:
    return _parsed(read_value(db, KEY) or "[[], {}]")


def write_register(tx: Transaction, register: Register) -> None:
    catalogs = [
        [name, [scheme.platform, scheme.env, scheme.instance], *rest]
        for name, scheme, *rest in register.catalogs.values()
    ]
    write_value(tx, KEY, orjson.dumps([catalogs, register.engine_namespaces], list).decode())


@lru_cache(maxsize=4)
def _parsed(text: str) -> Register:
    stored, engine_namespaces = orjson.loads(text)
    catalogs = [
        Registered(
            name,
            UrnScheme(*scheme),
            connection,
            tuple(map(Place._make, places)),
            tuple(map(tuple, bound_as)),
        )
        for name, scheme, connection, places, bound_as in stored
    ]
    return Register(catalogs, engine_namespaces)
