"""Asking for a dataset's primary and foreign keys."""

KEYS = """primaryKey { columns { path } } foreignKeys { columns { path }
    referencedDataset { qualifiedName } referencedColumns { path } }"""


def keys_of(client, subject):
    """The primary key as `a, b`, and each foreign key as `a > schema.table (b)`."""

    def listed(columns):
        return ", ".join(column["path"] for column in columns)

    primary, foreign = client.get(subject, KEYS, "Dataset").values()
    return primary and listed(primary["columns"]), [
        f"{listed(own)} > {target['qualifiedName'].partition('.')[2]} ({listed(theirs)})"
        for own, target, theirs in (key.values() for key in foreign)
    ]
