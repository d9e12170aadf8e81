"""Each module has a `measure` that yields its figures."""
