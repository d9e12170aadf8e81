"""Search: an index of words and facts, narrowed by what the caller sees before it ranks."""
