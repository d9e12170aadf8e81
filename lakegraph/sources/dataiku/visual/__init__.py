"""Reads column lineage from the payloads of visual recipes."""
