"""Walks the lineage graph. Nothing here checks who is asking."""
