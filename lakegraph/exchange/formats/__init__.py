"""The readers and writers of each file format. None of them knows the store."""
