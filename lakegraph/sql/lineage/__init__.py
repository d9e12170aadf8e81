"""Which columns a SQL statement reads, and where it puts them."""
