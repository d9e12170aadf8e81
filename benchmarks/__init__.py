"""Measurements, each a ratio within one run. docs/reference/performance.md has the method."""
