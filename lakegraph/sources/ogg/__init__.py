"""Oracle GoldenGate parameter files."""
