"""Reading and writing SQL text: names, types and references."""
