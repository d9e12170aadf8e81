"""Column profiles: measuring them, storing them, and deciding who is shown them."""
