"""The SSIS source, which reads SQL Server Integration Services packages."""
