"""Plain values and errors."""
