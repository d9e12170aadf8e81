"""What the gateway tells its operator: metrics, spans, and the id that joins them to the log."""
