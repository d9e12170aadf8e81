"""Caches in this process and in Redis, and the rate limiter that uses Redis."""
