"""`python -m benchmarks [MEASURE ...]` prints a Markdown table. Linux only."""

import argparse
from importlib import import_module

from benchmarks.stores import STATE

MEASURES = ("replies", "trino", "listing", "impact", "check", "latency", "search", "ingest")
MEASURES += ("declared", "crowd", "soak")

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("measures", nargs="*", help=f"of {', '.join(MEASURES)}; all by default")
chosen = parser.parse_args().measures or MEASURES
if unknown := set(chosen) - set(MEASURES):
    parser.error(f"no such measure: {', '.join(unknown)}")

STATE.mkdir(parents=True, exist_ok=True)
print("| Measure | Result | Target |\n|---|---|---|")
for name in chosen:
    for figure in import_module(f"benchmarks.measures.{name}").measure():
        print(figure.row(), flush=True)
