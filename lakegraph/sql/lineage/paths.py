"""Names the files and folders that SQL reads and writes, each by a URL with no credentials."""

import re

from lakegraph.sql.lineage.namespace import Namespace
from lakegraph.sql.lineage.results import TableName, Unreadable
from lakegraph.sql.lineage.tokens import name_in
from lakegraph.sql.templates import has_placeholder

_URL = re.compile(r"([a-z][a-z0-9+.-]+):(?://([^/]*))?(/.*)?", re.IGNORECASE | re.DOTALL)
_LOGIN = re.compile(r"(?<=://)[^/:@]*:[^@]*@")
_AZURE_HOST = re.compile(r"[\w-]+\.(blob|dfs)\.core\.windows\.net", re.IGNORECASE)
_S3_HOST = re.compile(r"(.+)\.s3[\w.-]*\.amazonaws\.com", re.IGNORECASE)
# The file system of a path that names none, where it is not the local one.
_DEFAULT_SCHEMES = {"hive": "hdfs", "spark": "hdfs", "databricks": "dbfs"}
_UNKNOWN_PATH = "A path is a template with no value, or is only known at run time."
_UNKNOWN_STAGE = "No script gives the URL of a stage, so its files are not known."


def path_of(
    text: str, dialect: str | None, namespace: Namespace, is_local: bool = False
) -> TableName:
    """Name a path, which may be in a Snowflake stage. Raises `Unreadable` if it is unknown."""
    if text.startswith("@"):
        stage, _, rest = text[1:].partition("/")
        parts = name_in(stage, dialect)
        if not (root := namespace.url_of_stage(namespace.complete(parts)) if parts else None):
            raise Unreadable(_UNKNOWN_STAGE)
        text = f"{root.rstrip('/')}/{rest}"
    # A query string may hold a signature.
    text = _LOGIN.sub("", text.strip()).partition("?")[0].replace("\\", "/")
    default = "file" if is_local else _DEFAULT_SCHEMES.get(dialect or "", "file")
    url = _URL.fullmatch(text)
    scheme, host, path = (
        (url[1].lower(), url[2] or "", url[3] or "") if url else (default, "", text)
    )
    folders = [each for each in path.split("/") if each not in ("", ".")]
    # A partition's value is no part of a dataset's name, so it need not be known.
    while folders[1:] and has_placeholder(folders[-1]) and "=" in folders[-1]:
        folders.pop()
    if (azure := _AZURE_HOST.fullmatch(host)) and folders:
        scheme, host = "wasbs" if azure[1] == "blob" else "abfss", f"{folders.pop(0)}@{host}"
    elif scheme.startswith("http") and (bucket := _S3_HOST.fullmatch(host)):
        scheme, host = "s3", bucket[1]
    elif "@" in host and not scheme.startswith(("abfs", "wasb")):
        host = host.rpartition("@")[2]
    name = f"{scheme}://{host}/{'/'.join(folders)}"
    if has_placeholder(name) or not (host or folders):
        raise Unreadable(_UNKNOWN_PATH)
    return (name,)
