"""The Informatica source, for PowerCenter and its cloud service, IICS."""
