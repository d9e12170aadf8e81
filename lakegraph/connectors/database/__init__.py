"""What the providers of SQL databases share."""
