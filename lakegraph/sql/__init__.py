"""Code that reads and writes SQL text: names, types, table references and lineage."""
