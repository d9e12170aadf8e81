"""Measures on a generated lakehouse of 50,000 and 500,000 tables. They run with `--large`."""
