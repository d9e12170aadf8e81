"""Measurements, each a ratio within one run. docs/performance.md has the method."""
