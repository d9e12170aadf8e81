"""One catalog of a server that speaks Arrow Flight SQL."""
