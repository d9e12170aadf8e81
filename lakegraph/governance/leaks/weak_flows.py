"""Tells from a mapping's expression whether it only hashes or only aggregates its column."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from lakegraph.model.leaks import ValueFlow
from lakegraph.sql.lineage.lexer import Token, code_of
from lakegraph.sql.lineage.tokens import keywords_of

# MIN, MAX, percentiles and the functions that gather lists return the values themselves.
_AGGREGATE = (
    r"count|count_?if|count_big|sum|avg|mean|geometric_mean|approx_(?:count_)?distinct|uniq"
    r"|(?:stddev|stdev|var|covar)(?:_?pop|_?samp|p)?|variance|corr|skewness|kurtosis|regr_\w+"
    r"|bool_and|bool_or|every|checksum"
)
_HASH = (
    r"(?:hmac_)?(?:md5|sha(?:1|2|224|256|384|512)?)(?:_hex|_binary)?|hmac|digest|hash|hashbytes"
    r"|standard_hash|ora_hash|xxhash64|crc32|murmur3|spooky_hash_v2_\d+|farm_fingerprint"
)
_WEAKENING = {
    ValueFlow.AGGREGATED: re.compile(_AGGREGATE, re.IGNORECASE),
    ValueFlow.HASHED: re.compile(_HASH, re.IGNORECASE),
}


@lru_cache(maxsize=4096)
def flow_in(expression: str, column: str, to: str) -> ValueFlow:
    """Tell how much of a column an expression keeps at most. Both names are top-level."""
    kept, lines = {column.lower(): ValueFlow.COPIED}, expression.splitlines()
    # The steps that no later one is seen to use. Each of them may be the result.
    unused: list[tuple[str, ValueFlow]] = []
    for line in lines:
        tokens, name = list(code_of(line, None)), to.lower()
        if lines[1:] and [token.keyword for token in tokens[-2:-1]] == ["AS"]:
            name, tokens = tokens[-1].name.lower(), tokens[:-2]
        used = {token.name.lower() for token in tokens} - {name, to.lower()}
        flow = _flow_of(tokens, kept)
        unused = [*(step for step in unused if step[0] not in used), (name, flow)]
        kept[name] = strongest([flow, kept.get(name, flow)])
    return strongest(flow for _, flow in unused)


def strongest(flows: Iterable[ValueFlow]) -> ValueFlow:
    """Return the flow that keeps the most. With none known, that is a copy."""
    return min(flows, key=_weakness, default=ValueFlow.COPIED)


def _flow_of(tokens: Sequence[Token], kept: Mapping[str, ValueFlow]) -> ValueFlow:
    keywords = keywords_of(tokens)
    # For each open parenthesis: the flow of its function, and those of the names inside it so far.
    calls: list[tuple[ValueFlow, list[ValueFlow]]] = [(ValueFlow.COPIED, [])]
    for at, token in enumerate(tokens):
        if token.keyword == "(":
            # A schema's function can be anything.
            function = keywords[at - 1] if keywords[at - 2] != "." else ""
            flows = (flow for flow, names in _WEAKENING.items() if names.fullmatch(function))
            calls.append((next(flows, ValueFlow.COPIED), []))
        elif token.keyword == ")" and calls[1:]:
            flow, inner = calls.pop()
            # A running total gives each value away.
            flow = ValueFlow.COPIED if keywords[at + 1] == "OVER" else flow
            calls[-1][1].extend(max(flow, each, key=_weakness) for each in inner)
        elif token.is_name and token.name.lower() in kept:
            calls[-1][1].append(kept[token.name.lower()])
    return strongest(calls[0][1])


def _weakness(flow: ValueFlow) -> int:
    return flow.weakness
