"""Sources of lineage: the contract, the registry, and a package per kind."""
