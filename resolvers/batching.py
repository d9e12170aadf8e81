"""What a field tells an executor that can use it."""

# A field whose metadata has this key can be answered for all of its parents at once. The value
# takes the context, the parents and the field's arguments, and answers a value or error for each.
FOR_ALL_PARENTS = "for all parents"
