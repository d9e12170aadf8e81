"""Column profiles and quality results across tables, as a client asks for them."""

from tests.services.process import eventually

FIGURES = """countsOnly nullCount nullFraction distinctCount nonFiniteCount min max mean
    quantiles { percent value } histogram { lower upper rowCount } topValues { value rowCount }"""
PROFILE = f"""id status message trigger ranAs rowCount samplePercent truncated
    columns {{ column {{ path }} {FIGURES} }}"""
RESULTS = """query($filter: QualityResultFilter, $tables: SearchFilter, $first: Int,
        $after: String) {
    qualityResults(filter: $filter, tables: $tables, first: $first, after: $after) {
        totalCount totalIsExact warnings { code } pageInfo { hasNextPage endCursor }
        totals { passedCount failedCount warningCount erroredCount withheldCount tableCount
            failedTableCount }
        nodes { table { qualifiedName } result { ruleName status failedRowCount source } } } }"""
FACET = """query($text: String!, $filter: SearchFilter) { search(text: $text, filter: $filter) {
    facets(fields: [QUALITY]) { isExact values { value count } } } }"""


def profile(client, table, id_=None):
    """With its columns by path."""
    field = f'profile(id: "{id_}")' if id_ else "profile"
    found = client.table(table, f"{field} {{ {PROFILE} }}")["profile"]
    return found and found | {"columns": {c.pop("column")["path"]: c for c in found["columns"]}}


def profiles(client, table):
    return client.table(table, f"profiles {{ nodes {{ {PROFILE} }} }}")["profiles"]["nodes"]


def start_profile(client, table, **options):
    return client.mutate("runProfile", table, "profile { id }", **options)["profile"]["id"]


def ended_profile(client, table, id_):
    def current():
        return (found := profile(client, table, id_))["status"] != "RUNNING" and found

    return eventually(current, 30)


def run_profile(client, table, **options):
    return ended_profile(client, table, start_profile(client, table, **options))


def quality_results(client, tables=None, first=None, after=None, **wanted):
    return client.ask(RESULTS, filter=wanted, tables=tables, first=first, after=after)


def statuses(page):
    """In order: the table without its catalog, the rule and its status."""
    return [
        (each["table"]["qualifiedName"].partition(".")[2], *list(each["result"].values())[:2])
        for each in page["nodes"]
    ]


def quality_facet(client, text="", **wanted):
    (facet,) = client.ask(FACET, text=text, filter=wanted)["facets"]
    return {each["value"]: each["count"] for each in facet["values"]}
