"""Decides the name that each DataHub dataset is reported under, and which ones are one table."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache
from itertools import filterfalse
from typing import Any, NamedTuple

from lakegraph.model.batches import grouped
from lakegraph.model.entities import EntityKind
from lakegraph.model.errors import BadInput
from lakegraph.model.paths import qualified_name, split_name
from lakegraph.model.urn import DEFAULT_ENV, UrnScheme
from lakegraph.platforms import FILE_SYSTEMS, MESSAGING
from lakegraph.sources import coerce
from lakegraph.sources.datahub.entities import Entities, Entity, is_removed
from lakegraph.sources.datahub.settings import DataHubSettings, Deployment
from lakegraph.sources.datahub.urns import Urn, dataset_urn
from lakegraph.sources.pipelines import reachable
from lakegraph.sources.records import ReportedName

# A bucket's name is the same for every account, so an instance adds nothing to it.
_BUCKETS = frozenset({"s3", "gcs"})
_UNDOTTED = MESSAGING | FILE_SYSTEMS
# The fewest parts in a name. What comes before them may be an instance, and not a database.
_PARTS = {
    **dict.fromkeys(["trino", "presto", "postgres", "redshift", "snowflake", "mssql"], 3),
    **dict.fromkeys(["bigquery", "databricks"], 3),
    **dict.fromkeys(["hive", "glue", "athena", "mysql", "mariadb", "oracle", "mongodb"], 2),
}
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*")

# A dataset of these platforms stands for a table of another, and has its name.
_MODELLING = frozenset({"dbt", "sqlmesh"})


class _Location(NamedTuple):
    namespace: str
    # True if the instance stays at the start of each name.
    has_prefix: bool = False


class DatasetNames:
    """Maps URNs to names and back. A URN hides its instance, so `found` lists the deployments."""

    def __init__(
        self,
        settings: DataHubSettings,
        found: Collection[Deployment] = (),
        engines: Collection[UrnScheme] = (),
    ) -> None:
        self._settings = settings = settings.beside(engines)
        self._schemes = engines
        self.engines = sorted({Deployment(e.platform, e.instance or "", e.env) for e in engines})
        self.found = frozenset(found)
        self._mapped = {key.folded: namespace for key, namespace in settings.mapped.items()}
        self._known = grouped(sorted({*settings.mapped, *found}), lambda each: each.platform)
        self._all = {*settings.mapped, *found, *self.engines}
        self._instances = {(each.platform, each.instance.lower()) for each in self._all}
        self._location = cache(self._locate)

    def of(self, dataset: Urn) -> ReportedName:
        deployment, name = self.split(dataset)
        namespace, has_prefix = self._location(deployment.folded)
        if has_prefix:
            name = dataset.parts[1]
        if namespace in _BUCKETS:
            bucket, _, key = name.strip("/").partition("/")
            return ReportedName(f"{namespace}://{bucket}", key or "/")
        scheme, is_undotted = namespace.partition(":")[0], deployment.platform in _UNDOTTED
        if scheme in _UNDOTTED or (is_undotted and "+" not in scheme):
            return ReportedName(namespace, name)
        parts = name.split(".")
        is_whole = is_undotted or "/" in name or not all(parts)
        return ReportedName(namespace, qualified_name([name] if is_whole else parts))

    def spellings(self, name: ReportedName) -> list[Urn]:
        """Return the URN that a name would have in each deployment."""
        scheme, _, host = name.namespace.partition("://")
        platform, _, env = scheme.partition("+")
        plain = Deployment(platform, "", env.upper().replace("-", "_") or self._env_of(platform))
        texts = {name.name, f"{host}/{name.name}".rstrip("/") if scheme in _BUCKETS else name.name}
        with suppress(BadInput):
            texts.add(".".join(split_name(name.name)))
        candidates = {
            dataset_urn(each.platform, prefix + text, each.env)
            for each in (*self._all, plain)
            for prefix in (("", f"{each.instance}.") if each.instance else ("",))
            for text in texts
        }
        return list(filter(None, map(Urn.parse, sorted(candidates))))

    def including(self, found: Iterable[Deployment]) -> "DatasetNames":
        return DatasetNames(self._settings, self.found.union(found), self._schemes)

    def admits(self, deployment: Deployment) -> bool:
        """Check that a deployment is an engine's, or that adding it would rename no dataset."""
        after = self.including([deployment])
        moves_none = all(after._location(d.folded) == self._location(d.folded) for d in self.found)
        return moves_none or self._is_engine(deployment)

    def split(self, dataset: Urn) -> tuple[Deployment, str]:
        """Return a dataset's deployment, and its name there."""
        platform, name, env = dataset.parts
        for at in reversed([at for at, character in enumerate(name) if character == "."]):
            instance = name[:at]
            if (platform, instance.lower()) in self._instances and _is_prefix(instance, dataset):
                return Deployment(platform, instance, env.upper()), name[at + 1 :]
        return Deployment(platform, "", env.upper()), name

    def platform_in(self, platform: str, env: str) -> str:
        """Give another environment a platform of its own, since no host would keep it apart."""
        return (
            platform if env.upper() == self._env_of(platform) else _scheme_with_env(platform, env)
        )

    def kind_of_container(self, properties: Mapping[str, Any]) -> EntityKind | None:
        """Tell a catalog or schema by its key, of which both tools' URNs are a digest."""
        key = coerce.mapping(properties.get("customProperties"))
        platform, instance, env = (coerce.text(key.get(each)) or "" for each in Deployment._fields)
        # With an instance, the digest is the same in every environment.
        has_env = instance and env not in ("", instance)
        is_foreign = has_env and not self._is_local(Deployment(platform, instance, env))
        if is_foreign or not key.get("database"):
            return None
        return EntityKind.SCHEMA if key.get("schema") else EntityKind.CATALOG

    def _is_local(self, deployment: Deployment) -> bool:
        """Check whether a deployment is in the environment of the engines and other sources."""
        return self._is_engine(deployment) or deployment.env == self._env_of(deployment.platform)

    @property
    def unplaced(self) -> list[Deployment]:
        """The instances that join no other source's datasets until they are given a namespace."""
        local = (d for d in sorted(self.found) if self._is_local(d) and not self._is_engine(d))
        return [each for each in local if self._location(each.folded).has_prefix]

    def _is_engine(self, deployment: Deployment) -> bool:
        return any(engine.folded == deployment.folded for engine in self.engines)

    def _env_of(self, platform: str) -> str:
        """Return the environment that a name with none stands for."""
        envs = {engine.env for engine in self.engines if engine.platform == platform}
        return DEFAULT_ENV if len(envs) > 1 else next(iter(envs), self._settings.env)

    def _locate(self, deployment: Deployment) -> _Location:
        platform, instance, env = deployment
        if deployment in self._mapped:
            return _Location(self._mapped[deployment])
        if self._is_engine(deployment):
            # Spelt in full, it has the URN of the engine's table, however many engines there are.
            is_plain = not instance and env == DEFAULT_ENV
            return _Location(
                platform if is_plain else _scheme_with_env(platform, env), has_prefix=True
            )
        scheme = self.platform_in(platform, env)
        if platform in _BUCKETS:
            return _Location(scheme)
        has_mapping = any(key.platform == platform for key in self._mapped)
        if not instance:
            # With no host, it would join the one that was mapped.
            return _Location(_scheme_with_env(platform, env) if has_mapping else scheme)
        plain = deployment._replace(instance="")
        peers = {each.folded for each in self._known[platform] if each.env == env}
        is_alone = plain not in self.found and peers <= {deployment, plain}
        if is_alone and plain in self._mapped:
            return _Location(self._mapped[plain])
        # A lone engine answers to every host, so only a lone instance may be one.
        if is_alone and not has_mapping and _SCHEME.fullmatch(scheme):
            return _Location(f"{scheme}://{instance}")
        return _Location(scheme, has_prefix=True)


def deployments_in(entities: Iterable[Entity], known: DatasetNames) -> set[Deployment]:
    """Return the deployments that the entities show, with those that were found before."""
    datasets = [each for each in entities if each.urn.type == "dataset" and not each.is_removed]
    found = set(known.found)
    for dataset in datasets:
        platform, name, env = dataset.urn.parts
        declared = Urn.parse(dataset["dataPlatformInstance"].get("instance"))
        if declared and _is_prefix(instance := declared.parts[-1], dataset.urn):
            found.add(Deployment(platform, name[: len(instance)], env.upper()))
    # A dataset with no schema may be a stub that another tool's lineage made.
    names = known.including(found)
    return found | {names.split(each.urn)[0] for each in datasets if each["schemaMetadata"]}


def _is_prefix(instance: str, dataset: Urn) -> bool:
    platform, name, _ = dataset.parts
    start, rest = name[: len(instance) + 1], name[len(instance) + 1 :]
    is_whole_name = bool(rest) and rest.count(".") + 1 >= _PARTS.get(platform, 1)
    return bool(instance) and start.lower() == f"{instance.lower()}." and is_whole_name


def _scheme_with_env(platform: str, env: str) -> str:
    return f"{platform}+{env.lower().replace('_', '-')}"


class Siblings:
    """Decides which of DataHub's siblings are one table. An unsure pair stays two, with its edge.

    GMS makes a sibling of whatever has one dbt node upstream, and of Snowflake's shares.
    """

    def __init__(self, entities: Entities, names: DatasetNames) -> None:
        self._names = names
        self._partners: dict[Urn, set[Urn]] = defaultdict(set)
        # The datasets that name a sibling which does not look like the same table.
        self.unlike: set[Urn] = set()
        for entity in entities.values():
            listed = coerce.flattened([entity["siblings"].get("siblings", [])])
            for other in () if entity.is_removed else filter(None, map(Urn.parse, listed)):
                if other.type == "dataset" and not is_removed(entities, other):
                    self._pair(entity.urn, other)
        # The datasets whose merges would make one dataset of two tables.
        self.ambiguous: set[Urn] = set()
        self._separate_ambiguous()

    def of(self, dataset: Urn) -> list[Urn]:
        return sorted(self._partners.get(dataset, ()))

    def are_one(self, dataset: Urn, other: Urn) -> bool:
        partners = self._partners.get(dataset, set())
        return other in partners or not partners.isdisjoint(self._partners.get(other, ()))

    def _pair(self, dataset: Urn, other: Urn) -> None:
        if self._are_alike(dataset, other):
            self._partners[dataset].add(other)
            self._partners[other].add(dataset)
        elif dataset != other:
            self.unlike.add(dataset)

    def _are_alike(self, dataset: Urn, other: Urn) -> bool:
        (first, name), (second, other_name) = map(self._names.split, (dataset, other))
        platforms = {first.platform, second.platform}
        if first.env != second.env or len(platforms) == 1 or platforms & MESSAGING:
            return False
        if platforms & _MODELLING:
            return not platforms <= _MODELLING and _end_alike(name, other_name, 3)
        # A table and its folder, or a table under an engine's own name for its database.
        return ("/" in name) != ("/" in other_name) or _end_alike(name, other_name, 2)

    def _separate_ambiguous(self) -> None:
        for model in [urn for urn in self._partners if is_model(urn)]:
            if len(self._partners[model]) > 1:
                self._separate(model, list(self._partners[model]))
        seen: set[Urn] = set()
        for start in self._partners:
            if start in seen or is_model(start):
                continue
            tables = reachable([start], lambda table: filterfalse(is_model, self._partners[table]))
            seen |= tables
            if len({table.parts[0] for table in tables}) < len(tables):
                for table in tables:
                    self._separate(table, self._partners[table] & tables)

    def _separate(self, dataset: Urn, others: Collection[Urn]) -> None:
        self.ambiguous |= {dataset, *others}
        for other in others:
            self._partners[dataset].discard(other)
            self._partners[other].discard(dataset)


def is_model(dataset: Urn) -> bool:
    return dataset.parts[0] in _MODELLING


def _end_alike(name: str, other: str, most_parts: int) -> bool:
    first, second = name.lower().split("."), other.lower().split(".")
    count = min(len(first), len(second), most_parts)
    return first[-count:] == second[-count:]
