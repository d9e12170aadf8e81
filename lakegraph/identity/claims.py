"""Which catalogs a reported name points into, for those that admins have registered."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from lakegraph.identity.spelling import Address, Form, Spelling, read_address
from lakegraph.model.register import Register, Registered
from lakegraph.model.urn import DatasetUrn, UrnScheme
from lakegraph.platforms import NAME_PARTS

# What Spark calls whichever metastore it was given.
SPARK_CATALOG = "spark_catalog"
# Producers leave out Oracle's service, and the warehouse of an Iceberg REST catalog.
OMITS_DATABASE = ("oracle", "http", "https")
# A proxy puts many systems behind these.
SHARED_PORTS = (":80", ":443")


@dataclass(frozen=True, slots=True)
class Claim:
    """An engine's hold on a name: the table is in one of these catalogs, if anywhere."""

    catalogs: Sequence[str]
    schema: str
    table: str
    # Set where the name is spelt as the engine's own.
    scheme: UrnScheme | None = None
    # Set where the name's host tells the engine.
    engine: str | None = None

    @classmethod
    def of(cls, urn: DatasetUrn) -> "Claim":
        catalog, schema, table = urn.parts[-3:]
        return cls([catalog], schema, table, urn.scheme)

    @classmethod
    def on(cls, register: Register, catalog: Registered, schema: str, table: str) -> "Claim":
        return cls([catalog.name, *register.siblings(catalog.name)], schema, table, catalog.scheme)


def in_metastore(catalogs: Iterable[str], parts: tuple[str, ...]) -> bool:
    return len(parts) == 2 or (len(parts) == 3 and parts[0].lower() in (*catalogs, SPARK_CATALOG))


def registered_claims(register: Register, spelling: Spelling) -> list[Claim | None]:
    """One for each connection that it may be of. None is a name of its that is no table's."""
    form, address, parts = spelling
    if form is not Form.TABLE:
        return []
    engines, places = _addresses(register)
    if engine := engines.get(address):
        bound = register.bound(engine, parts[0]) if len(parts) == 3 else None
        return [bound and Claim.on(register, bound, *parts[1:])]
    found: dict[str, Claim | None] = {}
    servers = {each for each in address.servers if not each.endswith(SHARED_PORTS)}
    for at, its_servers, database, catalog in places:
        if address not in (at, Address(at.platform)) and servers.isdisjoint(its_servers):
            continue
        if database is None:
            names = [*register.siblings(catalog.name), *(name for _, name in catalog.bound_as)]
            is_table = in_metastore(names, parts)
        elif not (is_table := _is_in_database(database, spelling)):
            # A name that is too short to tell its database may still be in this one.
            is_short = address.host and len(parts) < NAME_PARTS.get(at.platform, 0)
            if not is_short:
                continue
        claim = Claim.on(register, catalog, *parts[-2:]) if is_table else None
        found[catalog.connection] = found.get(catalog.connection) or claim
    return list(found.values())


def may_be_in_unknown_account(register: Register, spelling: Spelling) -> bool:
    """Whether it is a Glue name, while a Glue catalog is registered without its account's id."""
    return spelling.address.platform == "glue" and any(
        each.scheme.platform == "glue" and not each.places for each in register.catalogs.values()
    )


def _is_in_database(database: str, spelling: Spelling) -> bool:
    _, address, parts = spelling
    if len(parts) == 2:
        return bool(address.host) and address.platform in OMITS_DATABASE
    return len(parts) == 3 and parts[0].lower() == database.lower()


@lru_cache(maxsize=4)
def _addresses(
    register: Register,
) -> tuple[dict[Address, str], list[tuple[Address, set[str], str | None, Registered]]]:
    engines = {read_address(at): engine for at, engine in register.engine_namespaces.items()}
    return engines, [
        (at, at.servers, place.database, catalog)
        for catalog in register.catalogs.values()
        for place in catalog.places
        for at in [read_address(place.namespace)]
    ]
