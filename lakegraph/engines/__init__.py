"""Query engines: the contract, the registry, and a package per kind."""
