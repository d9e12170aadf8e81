"""The error that ends the reading of one connector, or of one of its topics."""


class Unresolved(Exception):
    """A connector's config does not say what it reads or writes.

    The message becomes a warning, so it must quote no value of the config.
    """
