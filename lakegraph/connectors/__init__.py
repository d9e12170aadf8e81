"""The connector contract, and a package for each system that Lakegraph reads."""
