from contextlib import contextmanager

from tests.connections.cases import Case, Site
from tests.services.iceberg_rest import CLIENT, RestCatalog
from tests.services.s3 import KEYS
from tests.services.seaweed import WAREHOUSE, Seaweed


def at_port(port):
    return {"url": f"http://127.0.0.1:{port}"}


@contextmanager
def site(request):
    # Slow to import.
    from pyiceberg.catalog.rest import RestCatalog as PyIceberg
    from pyiceberg.schema import Schema
    from pyiceberg.types import LongType, NestedField, StringType, StructType

    server = Seaweed(request.getfixturevalue("tmp_path_factory").mktemp("seaweed"))
    try:
        writer = PyIceberg("writer", uri=server.url, prefix=WAREHOUSE)
        address = StructType(NestedField(3, "city", StringType(), doc="In English"))
        columns = NestedField(1, "id", LongType(), True), NestedField(2, "address", address)
        for namespace in ("shop", "shop.eu"):
            writer.create_namespace(namespace)
            writer.create_table(
                f"{namespace}.orders",
                Schema(*columns, identifier_field_ids=[1]),
                properties={"comment": "Hi"},
            )
        storage = {
            f"storage_{key}": value for key, value in (KEYS | {"url": server.s3_url}).items()
        }
        yield Site({"url": server.url, "prefix": WAREHOUSE, **storage}, "shop", ["orders"])
    finally:
        server.stop()


def flavour(path, prefix, warehouse, scope, token_path=None):
    """The path, prefix and scope are the product's own, so that a wrong default fails."""

    @contextmanager
    def site(request):
        with RestCatalog(path, prefix, warehouse, scope) as server:
            login = CLIENT | ({"token_url": server.url + token_path} if token_path else {})
            settings = {"url": server.url, "warehouse": warehouse, **login}
            yield Site(settings, "shop", ["orders", "recent"])

    return Case(site, at_port)


CASE = Case(site, at_port, server="seaweed")
