"""Runs GraphQL operations. It knows nothing of catalogs."""
