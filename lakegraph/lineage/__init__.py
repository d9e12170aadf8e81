"""Recording runs, and walking the graph that they make."""
