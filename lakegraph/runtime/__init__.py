"""Plumbing that knows nothing of catalogs: concurrency, scheduling, plugins and telemetry."""
