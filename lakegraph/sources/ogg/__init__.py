"""The GoldenGate source, which reads Oracle GoldenGate parameter files."""
