"""Tunes CPython's garbage collector and thread switching for a server process."""

import gc
import sys

# A large reply makes tens of thousands of objects and no cycles. At the default of 700, each
# reply would have the collector look through its objects, and then through every cached record.
YOUNG_OBJECTS = 100_000
# How long the event loop waits for a busy thread, each time that it has used a socket.
SWITCH_SECONDS = 0.0002


def tune_interpreter() -> None:
    gc.collect()
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS, 20, 10)
    sys.setswitchinterval(SWITCH_SECONDS)
