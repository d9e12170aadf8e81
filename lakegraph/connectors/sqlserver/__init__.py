"""One database of a SQL Server, 2016 or later, or of Azure SQL."""
