"""A script that runs one match for each line of JSON, and exits if one takes too long."""

import faulthandler
import json
import re
import sys
import time
from functools import cache


@cache
def _compiled(pattern: str, ignores_case: bool) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII | (re.IGNORECASE if ignores_case else 0))


def _matching(patterns: list[re.Pattern[str]], texts: list[str]) -> object:
    return [text for text in texts if any(each.fullmatch(text) for each in patterns)]


def _first_match(patterns: list[re.Pattern[str]], texts: list[str]) -> object:
    [pattern], [text] = patterns, texts
    found = pattern.fullmatch(text) and pattern.search(text)
    return found and [found.end(), [found[0], *found.groups("")], found.groupdict("")]


def main() -> None:
    for line in sys.stdin:
        operation, patterns, ignores_case, texts, seconds = json.loads(line)
        # Its watchdog needs no interpreter lock, so it can end a match that holds it.
        faulthandler.dump_traceback_later(seconds, exit=True)
        start = time.process_time()
        try:
            compiled = [_compiled(each, ignores_case) for each in patterns]
            answer = {"matching": _matching, "first": _first_match}[operation](compiled, texts)
            reply = {"answer": answer, "seconds": time.process_time() - start}
        except (re.error, ValueError, RecursionError, OverflowError):
            reply = {}
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
