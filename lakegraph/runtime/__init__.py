"""Plumbing that knows nothing of catalogs: HTTP, threads, scheduling, files and telemetry."""
