"""A sample lakehouse."""
