"""The p95 of a search at ten times the data, for callers who see much and little."""

import random
from collections.abc import Callable, Iterator

from benchmarks.figures import Figure, as_long, in_turns, p95
from benchmarks.large import lakehouse
from benchmarks.large.stores import on_sqlite
from benchmarks.servers import Ask, Client, serving

SEARCH = """query($text: String!) { search(text: $text) {
  totalCount totalIsExact facets(fields: [PLATFORM, TAG, OWNER]) { field values { value count } }
  nodes { reasons entity { id qualifiedName description tags { name } } } pageInfo { endCursor }
} }"""
CALLERS = {"90%": "some-reader", "1%": "few-reader"}
SEARCHES = 100
# Every table has this word, in its description.
EVERYWHERE = "table"
# Each is given a table that the caller sees, and the word that its name begins with.
KINDS: list[Callable[[int, str], str]] = [
    lambda table, _: lakehouse.name_of(table),
    lambda table, _: ".".join(lakehouse.path_of(table)[1:]),
    lambda _, word: f"{word}s",
    lambda _, word: word[:3],
    lambda _, word: word[0] + word[2] + word[1] + word[3:],
    lambda _, word: f"{word} status",
    lambda _, word: f"certified {word}",
    lambda table, word: f"{word} {lakehouse.schema_of(table)}",
    lambda *_: "total",
    lambda *_: EVERYWHERE,
]


def measure() -> Iterator[Figure]:
    with serving(on_sqlite(1)) as small, serving(on_sqlite(10)) as large:
        for share, user in CALLERS.items():
            yield from compared(share, user, large.client(user), small.client(user))


def compared(share: str, user: str, large: Client, small: Client) -> Iterator[Figure]:
    timers = {"large": lambda p: large.seconds(p[0]), "small": lambda p: small.seconds(p[1])}
    everywhere = [(Ask(SEARCH, {"text": EVERYWHERE}),) * 2]
    (first_large,), (first_small,) = in_turns(timers, everywhere).values()
    varied = list(zip(searches(10, user), searches(1, user), strict=True))
    unseen = map(p95, in_turns(timers, varied).values())
    warm = map(p95, in_turns(timers, varied, 3).values())
    common = map(p95, in_turns(timers, everywhere, SEARCHES).values())
    if not all(
        client.data(ask)["search"]["nodes"]
        for pair in varied
        for client, ask in zip((large, small), pair, strict=True)
    ):
        raise RuntimeError("A search found nothing.")
    yield as_long(f"p95 of a search at ten times the data, seeing {share}", *warm, 3)
    yield as_long("The same, the first time that each is asked for", *unseen, 3)
    yield as_long("The same, for a word that every table has", *common, 3)
    yield as_long("That caller's very first search", first_large, first_small)


def searches(regions: int, user: str) -> list[Ask]:
    visible = [t for t in range(regions * lakehouse.REGION) if lakehouse.is_shown(t, user)]
    return [
        Ask(SEARCH, {"text": KINDS[at % len(KINDS)](table, lakehouse.name_of(table).split("_")[0])})
        for at, table in enumerate(random.Random(6).sample(visible, SEARCHES))
    ]
