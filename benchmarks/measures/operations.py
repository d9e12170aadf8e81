"""Every root query, the common mutations and single events: first and warm, at both sizes."""

import re
import statistics
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import count
from typing import Any

import orjson

from benchmarks import explorer
from benchmarks.company import BUSY_JOB, Table, run_event
from benchmarks.deployment import Served, is_visible, urn_of
from benchmarks.figures import Figure
from benchmarks.fleet import SIZES, STORES, built
from benchmarks.mix import Mix
from benchmarks.servers import Ask
from lakegraph.model.urn import public_id

COLUMNS = [
    *(f"{store}, {size:,}" for store in STORES for size in SIZES),
    "Warm, ten times the data",
]
ROUNDS = 7
MIXED_REQUESTS = 100
_ENTITY = "urn qualifiedName"
_COLUMN = "column { urn } tag"
_GRAPH = "truncated nodes { key hops entity { qualifiedName } } edges { fromKey toKey }"


def _page(fields: str) -> str:
    return f"{{ nodes {{ {fields} }} pageInfo {{ hasNextPage endCursor }} }}"


# In these, a word in capitals after `$` stands for a value of the table at hand.
USERS_QUERIES = {
    "viewer": "viewer { username }",
    "landing": "landing { state catalog { name } }",
    "catalogs": f"catalogs {_page('name')}",
    "catalogWarnings": "catalogWarnings { code }",
    "catalog": f'catalog(name: "lake") {{ schemas(first: 10) {_page("name")} }}',
    "table": f'table(catalog: "lake", schema: $SCHEMA, name: $NAME) {{ columns {_page("name")} }}',
    "node": "node(id: $ID) { id }",
    "nodes": "nodes(ids: [$ID]) { id }",
    "entity": f"entity(ref: {{name: $DOTTED}}) {{ {_ENTITY} }}",
    "openLineageDataset": "openLineageDataset(namespace: $NAMESPACE, name: $REPORTED) { urn }",
    "entities": f"entities(first: 50) {{ totalCount nodes {{ {_ENTITY} }} }}",
    "search, blank": f'search(text: "") {{ totalCount nodes {{ entity {{ {_ENTITY} }} }} }}',
    "suggestions": 'suggestions(text: "cust") { text }',
    "curationReport": f"curationReport(gap: UNOWNED, first: 50) {_page('entity { urn }')}",
    "qualityResults": f"qualityResults(first: 50) {_page('result { status }')}",
    "tags": f"tags {_page('name')}",
    "owners": f"owners {_page('name')}",
    "glossaryTerms": f"glossaryTerms {_page('name')}",
    "domains": f"domains {_page('name')}",
    "glossaryTerm": 'glossaryTerm(name: "none") { name }',
    "domain": 'domain(name: "none") { name }',
    "propertyDefinition": 'propertyDefinition(name: "none") { name }',
    "tag": 'tag(name: "word0") { assets { totalCount } }',
    "owner": 'owner(kind: GROUP, name: "team-0") { assets { totalCount } }',
    "entity, keys": "entity(ref: {urn: $URN}) { ... on Table { meta primaryKey { origin } "
    "foreignKeys { origin } } }",
    "propertyDefinitions": f"propertyDefinitions {_page('name')}",
    "recentlyViewed": "recentlyViewed { at }",
    "changes": f"changes(first: 5, newestFirst: true) {_page('action urn')}",
    "inbox": f"inbox(first: 20) {_page('summary isRead')}",
    "following": f"following {_page('urn')}",
    "changeNotice": 'changeNotice(id: "none") { id }',
    "myAccessRequests": f"myAccessRequests {_page('state')}",
    "lineageCoverage": "lineageCoverage { platform datasetCount withColumnLineageCount }",
    "projectLineage": f"projectLineage(maxNodes: 200) {{ {_GRAPH} }}",
    "checkChange": "checkChange(ref: {urn: $URN}, change: DROP) { safe }",
    "checkChanges": "checkChanges(changes: [{ref: {urn: $URN}, change: LOGIC}]) { safe }",
    "unusedDatasets": "unusedDatasets { unobservedCatalogs }",
    "entity, impact": "entity(ref: {urn: $URN}) { ... on Table { impact { totalCount } } }",
    "entity, runs": "entity(ref: {urn: $BUSY}) { ... on DataJob { runs(first: 50) "
    f"{_page('state startedAt')} }} }}",
    "runs": f"runs(first: 50) {_page('state job { name } outputs { dataset { name } }')}",
    "runs, failed and counted": "runs(states: [FAILED], first: 50) { totalCount nodes { runId } }",
    "incidents": "incidents(first: 50) { totalCount nodes { kind cause { name } } }",
    "incident": 'incident(id: "none") { id }',
    "entity, health": "entity(ref: {urn: $URN}) { ... on Table { health { status } } }",
    "models": f"models(first: 50) {_page('name dataset { urn }')}",
    "modelProfile": "modelProfile",
    "keys": "keys { name }",
    "targets": "targets { engine }",
}
STEWARDS_QUERIES = {
    "tagSuggestions": f"tagSuggestions(first: 50) {_page(_COLUMN)}",
    "catalog, classification": 'catalog(name: "lake") { classification { tag } }',
    "tagRejections": f"tagRejections {_page(_COLUMN)}",
    "tagReconciliations": "tagReconciliations { engine }",
    "accessRequests": f"accessRequests {_page('state')}",
    "accessLeaks": 'accessLeaks(user: "user-0", groups: ["team-0"], first: 50, '
    f'within: {{path: ["lake", "raw_0"]}}) {_page("originName copyName")}',
    "adoption": "adoption { activeUserCount emptySearchCount days { userCount } }",
    "reportedSearches": f"reportedSearches {_page('text userCount')}",
    "accessRequestTimes": "accessRequestTimes { medianSeconds openCount }",
    "unmatchedNames": f"unmatchedNames {_page('reason')}",
    "leftBehind": f"leftBehind {_page('urn suggestions { urn }')}",
    "auditLog": f"auditLog {_page('action')}",
    "sources": "sources { name staleness }",
    "channels": "channels { name }",
    "syncs": "syncs { name state }",
    "dependencies": "dependencies { name isUp }",
    "qualityStorages": "qualityStorages { ready }",
    "engines": "engines { name }",
    "connectionProviders": "connectionProviders { kind }",
    "connectionProfiles": "connectionProfiles { name }",
    "catalogRegistrations": "catalogRegistrations { name }",
}
# The input of each, beside the table's ref. `$WORD` is new each time.
MUTATIONS = {
    "setDescription": "description: $WORD",
    "addTags": "tags: [$WORD]",
    "addOwners": "owners: [{kind: GROUP, name: $WORD}]",
    "setCertification": "certified: true, note: $WORD",
    "recordView": "",
}
_words = (f"word{number}" for number in count())


def measure() -> Iterator[Figure]:
    with ExitStack() as stack:
        servers = [
            stack.enter_context(built(store, size).deployment.serving())
            for store in STORES
            for size in SIZES
        ]
        _require_every_root_field(servers[0])
        for served in servers:
            mix = Mix(served)
            for _ in range(MIXED_REQUESTS):
                mix.send()
        timers = [dict(_timers(served)) for served in servers]
        for name in timers[0]:
            taken = [[timer[name]() for timer in timers] for _ in range(ROUNDS + 1)]
            warm = list(map(statistics.median, zip(*taken[1:], strict=True)))
            cells = [f"{a * 1000:.1f}, {b * 1000:.1f}" for a, b in zip(taken[0], warm, strict=True)]
            growth = max(warm[1] / warm[0], warm[3] / warm[2])
            yield Figure(name, " | ".join([*cells, f"{growth:.1f}×"]), None, 2, growth)
        peaks = [served.gateway.peak_megabytes() for served in servers]
        cells = [f"{peak:.0f}" for peak in peaks]
        yield Figure(
            "Peak memory over all this, MB", " | ".join([*cells, ""]), None, 400, max(peaks)
        )


def _timers(served: Served) -> Iterator[tuple[str, Callable[[], float]]]:
    """Yield a function that times each operation. All are about one table in the middle layers."""
    user, steward = served.user(0), served.steward
    table = next(t for t in served.company.layers[3] if t.is_in_lake and is_visible(t, 0))
    urn = urn_of(table)
    asks = {
        "The explorer's table page": explorer.table_page(urn),
        "The explorer's graph": explorer.graph(urn),
        "The explorer's `search`": explorer.search("customer status"),
    }
    for name, ask in asks.items():
        yield name, lambda ask=ask: user.seconds(ask)
    for client, queries in ((user, USERS_QUERIES), (steward, STEWARDS_QUERIES)):
        for name, field in queries.items():
            ask = _filled(f"{{ {field} }}", table)
            yield f"`{name}`".replace(", ", "`, `"), lambda c=client, ask=ask: c.seconds(ask)
    for name, given in MUTATIONS.items():
        text = f"mutation {{ {name}(input: {{ref: {{urn: $URN}} {given}}}) {{ __typename }} }}"
        yield f"`{name}`", lambda text=text: steward.seconds(_filled(text, table))
    yield "100 aliased `addTags`", lambda: steward.seconds(_tag_many(served))
    yield "One event", lambda: steward.post("/api/v1/lineage", _event(table))[0]


def _filled(text: str, table: Table) -> Ask:
    """Declare the variables that an operation uses, and give them the table's values."""
    values = {
        "URN": urn_of(table),
        "ID": public_id(urn_of(table)),
        "SCHEMA": table.schema,
        "NAME": table.name,
        "DOTTED": ".".join(table.path),
        "NAMESPACE": table.reported()["namespace"],
        "REPORTED": table.reported()["name"],
        "BUSY": f"urn:li:dataJob:(urn:li:dataFlow:(openlineage,{BUSY_JOB},spark),{BUSY_JOB})",
        "WORD": next(_words),
    }
    used = {name: values[name] for name in re.findall(r"\$(\w+)", text)}
    declared = ", ".join(f"${name}: {'ID' if name == 'ID' else 'String'}!" for name in used)
    kind, _, selection = text.partition("{")
    return Ask(f"{kind or 'query'}{f'({declared})' if used else ''} {{{selection}", used)


def _tag_many(served: Served) -> Ask:
    fields = (
        f'a{at}: addTags(input: {{ref: {{urn: "{urn_of(t)}"}}, tags: [$WORD]}}) {{ __typename }}'
        for at, t in enumerate(served.company.tables[:100])
    )
    return Ask(f"mutation($WORD: String!) {{ {' '.join(fields)} }}", {"WORD": next(_words)})


def _event(table: Table) -> bytes:
    return orjson.dumps(run_event(table, datetime.now(UTC)))


def _require_every_root_field(served: Served) -> None:
    schema: Any = served.steward.data(Ask('{ __type(name: "Query") { fields { name } } }', {}))
    timed = {name.partition(",")[0] for name in USERS_QUERIES | STEWARDS_QUERIES}
    if missing := {field["name"] for field in schema["__type"]["fields"]} - timed:
        raise RuntimeError(f"No query here times {', '.join(sorted(missing))}.")
