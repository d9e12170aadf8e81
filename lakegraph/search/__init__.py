"""Search: an index of words and facts, which is narrowed to what the caller sees before ranking."""
