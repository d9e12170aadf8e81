"""`python -m benchmarks [MEASURE ...]` prints a Markdown table for each measure. Linux only."""

import argparse
import sys
import time
from importlib import import_module

from benchmarks.servers import STATE

USUAL = ("commands", "mix", "operations", "rentgen", "history", "strain", "sources", "uploads")
USUAL += ("trino", "listener", "repairs", "scripts", "diffs", "leaks", "alerts", "adoption")
USUAL += ("monitors", "detection", "quality", "declared", "files", "clients", "lookups", "demo")
LARGE = ("replies", "listing", "impact", "check", "latency", "search", "ingest", "crowd", "soak")

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("measures", nargs="*", help=f"of {', '.join(USUAL + LARGE)}")
parser.add_argument("--large", action="store_true", help=f"run {', '.join(LARGE)}")
arguments = parser.parse_args()
chosen = arguments.measures or (LARGE if arguments.large else USUAL)
if unknown := set(chosen) - {*USUAL, *LARGE}:
    parser.error(f"no such measure: {', '.join(unknown)}")

STATE.mkdir(parents=True, exist_ok=True)
for name in chosen:
    began = time.monotonic()
    module = import_module(f"benchmarks.{'large' if name in LARGE else 'measures'}.{name}")
    columns = ["Measure", *getattr(module, "COLUMNS", ["Result"]), "Target"]
    print(f"\n### {name}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for figure in module.measure():
        print(figure.row(), flush=True)
    print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
