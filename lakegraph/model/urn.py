"""How entities are named: references, URNs in DataHub's grammar, and public ids."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from lakegraph.model.errors import BadInput
from lakegraph.model.text import decode_opaque, encode_opaque

DEFAULT_ENV = "PROD"
CONTAINER_PREFIX = "urn:li:container:"
QUALITY_CONFIG_PREFIX = "urn:li:qualityConfig:"
QUALITY_RUN_PREFIX = "urn:li:qualityRun:"

_RESERVED = {"%": "%25", ",": "%2C", "(": "%28", ")": "%29", "\u241f": "%E2%90%9F"}
_IN_TEXT = str.maketrans(_RESERVED)
_IN_PART = str.maketrans({**_RESERVED, ".": "%2E"})
_UNESCAPED = {escape: character for character, escape in {**_RESERVED, ".": "%2E"}.items()}
_ESCAPE = re.compile("|".join(_UNESCAPED))

_DATASET = re.compile(r"urn:li:dataset:\(urn:li:dataPlatform:([^,()]+),([^,()]+),([^,()]+)\)")
_COLUMN = re.compile(rf"urn:li:schemaField:\((?P<dataset>{_DATASET.pattern}),(?P<path>[^,()]+)\)")
_FLOW = r"urn:li:dataFlow:\([^,()]+,[^,()]+,[^,()]+\)"
_OTHER = re.compile(
    rf"{_FLOW}|urn:li:dataJob:\({_FLOW},[^,()]+\)"
    r"|urn:li:(?!dataset:|schemaField:|dataFlow:|dataJob:)\w+:.+"
)


@dataclass(frozen=True, slots=True)
class Ref:
    """A client's reference to an entity: its id, URN, path or a name. Exactly one field is set."""

    id: str | None = None
    urn: str | None = None
    path: tuple[str, ...] | None = None
    name: str | None = None
    # A dataset's namespace and name, as OpenLineage has them.
    reported: tuple[str, str] | None = None


def escaped(text: str) -> str:
    return text.translate(_IN_TEXT)


def dotted(parts: Sequence[str]) -> str:
    return ".".join(part.translate(_IN_PART) for part in parts)


def _undotted(text: str) -> tuple[str, ...]:
    return tuple(_ESCAPE.sub(lambda found: _UNESCAPED[found[0]], part) for part in text.split("."))


def dataset_urn(platform: str, escaped_name: str, env: str = DEFAULT_ENV) -> str:
    return f"urn:li:dataset:(urn:li:dataPlatform:{escaped(platform)},{escaped_name},{env})"


def column_urn(dataset: str, path: Sequence[str]) -> str:
    return f"urn:li:schemaField:({dataset},{dotted(path)})"


def flow_urn(platform: str, name: str, namespace: str) -> str:
    return f"urn:li:dataFlow:({escaped(platform)},{escaped(name)},{escaped(namespace)})"


def job_urn(flow: str, name: str, foreign_namespace: str | None = None) -> str:
    """Build a job's URN. One outside its flow's namespace adds its own, so namesakes differ."""
    parts = (name,) if foreign_namespace is None else (name, foreign_namespace)
    return f"urn:li:dataJob:({flow},{'@'.join(escaped(p).replace('@', '%40') for p in parts)})"


def asset_urn(type_: str, platform: str, id_: str) -> str:
    return f"urn:li:{type_}:({escaped(platform)},{escaped(id_)})"


def ml_asset_urn(type_: str, platform: str, id_: str) -> str:
    if type_ in ("mlFeature", "mlPrimaryKey"):
        return asset_urn(type_, platform, id_)
    env = "" if type_ == "mlFeatureTable" else f",{DEFAULT_ENV}"
    return f"urn:li:{type_}:(urn:li:dataPlatform:{escaped(platform)},{escaped(id_)}{env})"


@dataclass(frozen=True, slots=True)
class UrnScheme:
    """How the URNs of a catalog's objects are built. It is fixed when the catalog is first seen."""

    platform: str
    env: str = DEFAULT_ENV
    instance: str | None = None

    def table(self, catalog: str, schema: str, table: str) -> str:
        prefix = (self.instance,) if self.instance else ()
        return dataset_urn(self.platform, dotted((*prefix, catalog, schema, table)), self.env)

    def container(self, catalog: str, schema: str | None = None) -> str:
        instance = self.instance or self.env
        key = {"database": catalog, "instance": instance, "platform": self.platform}
        if schema is not None:
            key["schema"] = schema
        compact = json.dumps(key, separators=(",", ":"), sort_keys=True)
        return CONTAINER_PREFIX + hashlib.md5(compact.encode(), usedforsecurity=False).hexdigest()


@dataclass(frozen=True, slots=True)
class DatasetUrn:
    platform: str
    parts: tuple[str, ...]
    env: str

    @classmethod
    def parse(cls, urn: str) -> "DatasetUrn | None":
        match = _DATASET.fullmatch(urn)
        return cls(match[1], _undotted(match[2]), match[3]) if match else None

    @property
    def scheme(self) -> UrnScheme | None:
        """The scheme that would give this URN to a table, if any could."""
        if len(self.parts) not in (3, 4):
            return None
        return UrnScheme(self.platform, self.env, self.parts[0] if len(self.parts) == 4 else None)


def split_column(urn: str) -> tuple[str, tuple[str, ...]]:
    """Split a column's URN into its dataset's URN and its path.

    Any other URN comes back with an empty path, and a malformed one raises `BadInput`.
    """
    if column := _COLUMN.fullmatch(urn):
        return column["dataset"], _undotted(column["path"])
    if _DATASET.fullmatch(urn) or _OTHER.fullmatch(urn):
        return urn, ()
    example = UrnScheme("trino").table("delta", "raw", "orders")
    raise BadInput(f"{urn!r} is not a URN. One looks like {example}.")


def public_id(urn: str) -> str:
    return encode_opaque(urn)


def urn_of(id_: str) -> str:
    try:
        urn = decode_opaque(id_)
        split_column(urn)
    except (ValueError, BadInput):
        raise BadInput(f"{id_!r} is not an id that this API gave out.") from None
    return urn


def quality_config_urn(table: str) -> str:
    return QUALITY_CONFIG_PREFIX + table


def table_of_quality_config(urn: str) -> str | None:
    table = urn.removeprefix(QUALITY_CONFIG_PREFIX)
    return table if table != urn and _DATASET.fullmatch(table) else None


def quality_run_urn(token: str, table: str) -> str:
    return f"{QUALITY_RUN_PREFIX}{token}:{table}"


def split_quality_run(urn: str) -> tuple[str, str] | None:
    """Split a quality run's URN into its token and its table's URN, or return None."""
    token, _, table = urn.removeprefix(QUALITY_RUN_PREFIX).partition(":")
    is_a_run = urn.startswith(QUALITY_RUN_PREFIX) and _DATASET.fullmatch(table)
    return (token, table) if is_a_run else None
