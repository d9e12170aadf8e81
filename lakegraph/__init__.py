"""The library: everything that Lakegraph knows and decides, with no web framework."""
