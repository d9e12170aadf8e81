"""The servers that Lakegraph is compared with."""
