"""The name that each of DataHub's datasets is reported under, and the way back to its URN."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from lakegraph.model.batches import grouped
from lakegraph.model.entities import EntityKind
from lakegraph.model.errors import BadInput
from lakegraph.model.paths import qualified_name, split_name
from lakegraph.model.urn import DEFAULT_ENV, UrnScheme
from lakegraph.platforms import FILE_SYSTEMS, MESSAGING
from lakegraph.sources import loose
from lakegraph.sources.datahub.entities import Entity
from lakegraph.sources.datahub.settings import DataHubSettings, Deployment
from lakegraph.sources.datahub.urns import Urn, dataset_urn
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


class _Place(NamedTuple):
    namespace: str
    # The instance stays at the start of the name.
    has_prefix: bool = False


class Names:
    """`found` is what `deployments_in` gave, since a URN alone does not show its instance."""

    def __init__(
        self,
        settings: DataHubSettings,
        found: Collection[Deployment] = (),
        engines: Collection[UrnScheme] = (),
    ) -> None:
        self._settings = settings = settings.beside(engines)
        self._schemes = engines
        self._engines = {Deployment(e.platform, e.instance or "", e.env) for e in engines}
        self.found = frozenset(found)
        self._mapped = {key.folded: namespace for key, namespace in settings.mapped.items()}
        self._known = grouped(sorted({*settings.mapped, *found}), lambda each: each.platform)
        self._all = {*settings.mapped, *found, *self._engines}
        self._instances = {(each.platform, each.instance.lower()) for each in self._all}
        self._places: dict[Deployment, _Place] = {}

    def of(self, dataset: Urn) -> ReportedName:
        deployment, name = self.split(dataset)
        namespace, has_prefix = self._place(deployment.folded)
        if has_prefix:
            name = dataset.parts[1]
        if namespace in _BUCKETS and "/" in name.strip("/"):
            bucket, _, key = name.strip("/").partition("/")
            return ReportedName(f"{namespace}://{bucket}", key)
        if namespace in _BUCKETS:
            return ReportedName(f"{namespace}://{name.strip('/')}", "/")
        scheme, is_undotted = namespace.partition(":")[0], deployment.platform in _UNDOTTED
        if scheme in _UNDOTTED or (is_undotted and "+" not in scheme):
            return ReportedName(namespace, name)
        parts = name.split(".")
        is_whole = is_undotted or "/" in name or not all(parts)
        return ReportedName(namespace, qualified_name([name] if is_whole else parts))

    def spellings(self, name: ReportedName) -> list[Urn]:
        """The URN that it would have in each deployment."""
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

    @property
    def engines(self) -> list[Deployment]:
        return sorted(self._engines)

    def including(self, found: Iterable[Deployment]) -> "Names":
        return Names(self._settings, self.found.union(found), self._schemes)

    def admits(self, deployment: Deployment) -> bool:
        """Whether it is an engine's, or a first dataset there would leave every other its name."""
        after = self.including([deployment])
        moves_none = all(after._place(d.folded) == self._place(d.folded) for d in self.found)
        return moves_none or self._is_engine(deployment)

    def split(self, dataset: Urn) -> tuple[Deployment, str]:
        """Its deployment, and its name there."""
        platform, name, env = dataset.parts
        for at in reversed([at for at, character in enumerate(name) if character == "."]):
            instance = name[:at]
            if (platform, instance.lower()) in self._instances and _is_prefix(instance, dataset):
                return Deployment(platform, instance, env.upper()), name[at + 1 :]
        return Deployment(platform, "", env.upper()), name

    def platform_in(self, platform: str, env: str) -> str:
        """No name with a host keeps two environments apart, so another has its own platform."""
        return platform if env.upper() == self._env_of(platform) else _apart(platform, env)

    def kind_of_container(self, properties: Mapping[str, Any]) -> EntityKind | None:
        """Its URN is a digest of this key, as is that of an engine's catalog or schema."""
        key = loose.mapping(properties.get("customProperties"))
        platform, instance, env = (loose.text(key.get(each)) or "" for each in Deployment._fields)
        # With an instance, the digest is the same in every environment.
        is_told = instance and env not in ("", instance)
        is_foreign = is_told and not self._is_ours(Deployment(platform, instance, env))
        if is_foreign or not key.get("database"):
            return None
        return EntityKind.SCHEMA if key.get("schema") else EntityKind.CATALOG

    def _is_ours(self, deployment: Deployment) -> bool:
        """Whether it is in the environment of the engines and the other sources."""
        return self._is_engine(deployment) or deployment.env == self._env_of(deployment.platform)

    @property
    def unplaced(self) -> list[Deployment]:
        """The instances that join no other source's datasets until they are given a namespace."""
        ours = (d for d in sorted(self.found) if self._is_ours(d) and not self._is_engine(d))
        return [each for each in ours if self._place(each.folded).has_prefix]

    def _is_engine(self, deployment: Deployment) -> bool:
        return any(engine.folded == deployment.folded for engine in self._engines)

    def _env_of(self, platform: str) -> str:
        """The one that a name with no environment stands for."""
        envs = {engine.env for engine in self._engines if engine.platform == platform}
        return DEFAULT_ENV if len(envs) > 1 else next(iter(envs), self._settings.env)

    def _place(self, deployment: Deployment) -> _Place:
        if deployment not in self._places:
            self._places[deployment] = self._placed(deployment)
        return self._places[deployment]

    def _placed(self, deployment: Deployment) -> _Place:
        platform, instance, env = deployment
        if deployment in self._mapped:
            return _Place(self._mapped[deployment])
        if self._is_engine(deployment):
            # Spelt in full, it has the URN of the engine's table, however many engines there are.
            is_plain = not instance and env == DEFAULT_ENV
            return _Place(platform if is_plain else _apart(platform, env), has_prefix=True)
        scheme = self.platform_in(platform, env)
        if platform in _BUCKETS:
            return _Place(scheme)
        has_mapping = any(key.platform == platform for key in self._mapped)
        if not instance:
            # With no host, it would join the one that was mapped.
            return _Place(_apart(platform, env) if has_mapping else scheme)
        plain = deployment._replace(instance="")
        peers = {each.folded for each in self._known[platform] if each.env == env}
        is_alone = plain not in self.found and peers <= {deployment, plain}
        if is_alone and plain in self._mapped:
            return _Place(self._mapped[plain])
        # A lone engine answers to every host, so only a lone instance may be one.
        if is_alone and not has_mapping and _SCHEME.fullmatch(scheme):
            return _Place(f"{scheme}://{instance}")
        return _Place(scheme, has_prefix=True)


def deployments_in(entities: Iterable[Entity], known: Names) -> set[Deployment]:
    """With those that were found before."""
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


def _apart(platform: str, env: str) -> str:
    return f"{platform}+{env.lower().replace('_', '-')}"
