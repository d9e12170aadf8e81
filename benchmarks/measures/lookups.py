"""Federation's `_entities`, the assets of terms and owners, and the orders of a search."""

from collections.abc import Iterator
from functools import partial
from itertools import count

import orjson

from benchmarks.deployment import TEAMS, Deployment, Served, is_visible, urn_of
from benchmarks.figures import Figure, in_turns, medians, ms
from benchmarks.fleet import SIZES, company_with_files, new_folder, new_store
from benchmarks.servers import Ask

COLUMNS = ["First", "Warm", "Yardstick, warm", "Ratio"]
ROUNDS = 7
BATCH = 500
TERMS = 100
LINKS = 10
ENTITIES = """query($all: [_Any!]!) {
    _entities(representations: $all) { ... on Dataset { name description } } }"""
ENTITY = "query($urn: String!) { entity(ref: {urn: $urn}) { name description } }"
HITS = "totalCount nodes { entity { name } }"
_users = count()


def measure() -> Iterator[Figure]:
    for size in SIZES:
        deployment = Deployment(*company_with_files(size), new_store("PostgreSQL"))
        deployment.run(folder := new_folder(), "setup")
        deployment.run(folder, "sync")
        deployment.run(folder, *deployment.loads()["ingest openlineage"])
        with deployment.serving() as served:
            _curate(served)
            for name, ask, yardstick in _comparisons(served):
                yield _compared(served, f"{name}, {deployment}", ask, yardstick)


def _curate(served: Served) -> None:
    def mutate(*fields: str) -> None:
        aliased = " ".join(f"m{at}: {field} {{ __typename }}" for at, field in enumerate(fields))
        served.steward.seconds(Ask(f"mutation {{ {aliased} }}", {}))

    mutate('saveGlossaryTerm(input: {name: "all"})')
    mutate('addOwners(input: {ref: {path: ["lake"]}, owners: [{kind: GROUP, name: "lake"}]})')
    for number in range(TERMS):
        tables = served.company.tables[number * LINKS : (number + 1) * LINKS]
        refs = (f'{{urn: "{urn_of(table)}"}}' for table in tables)
        mutate(
            f'saveGlossaryTerm(input: {{name: "t{number}", parent: "all"}})',
            *(f'addTerms(input: {{ref: {ref}, terms: ["t{number}"]}})' for ref in refs),
        )
    # The index takes in the edits, and the subgraph's schema is built, before anything is timed.
    served.steward.post("/graphql/subgraph", b'{"query": "{ tags { totalCount } }"}')


def _comparisons(served: Served) -> Iterator[tuple[str, Ask, list[Ask]]]:
    def ask(field: str) -> Ask:
        return Ask(f"{{ {field} }}", {})

    urns = [urn_of(table) for table in served.company.tables if is_visible(table, 0)][:BATCH]
    yield (
        f"`_entities` of {BATCH} datasets, against a request for each",
        Ask(ENTITIES, {"all": [{"__typename": "Dataset", "urn": urn} for urn in urns]}),
        [Ask(ENTITY, {"urn": urn}) for urn in urns],
    )
    counting = 'search(text: "", filter: {terms: ["t%d"]}, first: 0) { totalCount }'
    yield (
        f"The asset counts of {TERMS} terms, against a search for each",
        ask('glossaryTerm(name: "all") { children { nodes { assets(first: 0) { totalCount } } } }'),
        [ask(counting % number) for number in range(TERMS)],
    )
    blank = [ask(f'search(text: "") {{ {HITS} }}')]
    for name, field in {
        "A nested term's assets": f'glossaryTerm(name: "all") {{ assets {{ {HITS} }} }}',
        "An owner's assets": f'owner(kind: GROUP, name: "lake") {{ assets {{ {HITS} }} }}',
        "A search by `NAME`": f'search(text: "", orderBy: NAME) {{ {HITS} }}',
        "A search by `LAST_WRITTEN`": f'search(text: "", orderBy: LAST_WRITTEN) {{ {HITS} }}',
    }.items():
        yield f"{name}, against a blank search", ask(field), blank


def _compared(served: Served, name: str, ask: Ask, yardstick: list[Ask]) -> Figure:
    """The first time is that of a member of the same team who has not called before."""
    user = served.user(TEAMS * next(_users))
    path = "/graphql/subgraph" if ask.query is ENTITIES else "/graphql"
    send = partial(user.post, path, orjson.dumps(ask._asdict()))
    first, _ = send()
    timers = {
        "ours": lambda _: send()[0],
        "yardstick": lambda _: sum(map(user.seconds, yardstick)),
    }
    ours, theirs = medians(in_turns(timers, [None], ROUNDS)).values()
    return Figure(name, " | ".join([ms(first), ms(ours), ms(theirs), f"{ours / theirs:.2f}×"]))
