"""Walks the graph, whoever is asking."""
