from contextlib import contextmanager

from tests.connections.cases import Case, Site


@contextmanager
def site(request):
    yield Site(request.getfixturevalue("metastore").settings, "", [])


# The tests of bindings share its metastore.
CASE = Case(site, server="dynamic_trino")
