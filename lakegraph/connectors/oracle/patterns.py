"""A rule's regex as Oracle's, which are POSIX's with a few of Perl's escapes."""

import re

from lakegraph.model.errors import Unsupported

_FLAGS = re.compile(r"\(\?([is]+)\)")
# What means the same in both. Oracle has no \b, \n or \x, and in a class a backslash is itself.
_SHARED = re.compile(
    r"""\\[AzdDsSwW] | \\[^\w\s<>]
    | \[ \^?+ (?: (?!&&|--|~~) [^\\\[\]] )+ \]
    | \(\?: | \((?!\?) | \{\d+(?:,\d*)?\} | [^\\\[({]""",
    re.VERBOSE,
)
_SPELLINGS = {"^": r"\A", "$": r"\z", "(?:": "("}


def oracle_pattern(regex: str) -> tuple[str, str]:
    """The pattern, and the match parameter of REGEXP_LIKE."""
    start = _FLAGS.match(regex)
    flags, at, parts = start[1] if start else "", start.end() if start else 0, []
    while at < len(regex):
        if not (token := _SHARED.match(regex, at)):
            raise Unsupported(f"Oracle's patterns have nothing for what starts at {regex[at:][:8]}")
        parts.append(_SPELLINGS.get(token[0], token[0]))
        at = token.end()
    # An empty pattern would be NULL, and no row would fail.
    return "".join(parts) or r"\A", ("i" if "i" in flags else "c") + "n" * ("s" in flags)
