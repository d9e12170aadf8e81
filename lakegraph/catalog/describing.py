"""TRANSITION."""

from lakegraph.snapshot.writer import SnapshotWriter

Describer = SnapshotWriter
