"""The stewards' and owners' queues, while one catalog of two is down."""

import shutil

from tests.harness.lakehouse import create_table, settings
from tests.harness.stores import only_on

QUEUES = """{
    tagSuggestions { totalIsExact nodes { column { qualifiedName } } warnings { catalog } }
    accessRequests { nodes { askedFor } warnings { catalog } } }"""


@only_on("sqlite")
def test_the_queues_list_the_other_catalog_with_a_warning(start, lake, tmp_path):
    create_table(annex := tmp_path / "annex", "hr/people", email="string")
    other = {"kind": "lake", "path": annex, "sync_interval_seconds": 0}
    engines = {"lake": settings(lake), "annex": other}
    gateway = start(engines=engines, policy={"visibility_ttl_seconds": 0})
    gateway.admin.sync()
    for table in ("lake.raw.orders", "annex.hr.people"):
        gateway.analyst.mutate("requestAccess", table, reason="For a report.")
    shutil.rmtree(annex)

    suggestions, requests = gateway.admin.reply(QUEUES)["data"].values()

    assert suggestions["warnings"] == requests["warnings"] == [{"catalog": "annex"}]
    assert {each["column"]["qualifiedName"][:4] for each in suggestions["nodes"]} == {"lake"}
    assert (suggestions["totalIsExact"], len(requests["nodes"])) == (False, 1)
