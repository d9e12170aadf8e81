"""The metadata key by which a field tells the executor that it can be resolved in bulk."""

# A field whose metadata has this key can be resolved for all of its parents at once. The value is a
# function of the context, the parents and the arguments, which returns a value or error for each.
FOR_ALL_PARENTS = "for all parents"
