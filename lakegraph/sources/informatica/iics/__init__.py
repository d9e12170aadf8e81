"""Reads IICS export packages, and the API that makes them."""
