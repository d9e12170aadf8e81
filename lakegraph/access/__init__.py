"""Who sees and may do what. No other package decides that."""
