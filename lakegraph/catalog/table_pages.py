"""TRANSITION."""

from lakegraph.catalog.service import TABLES as TABLES
