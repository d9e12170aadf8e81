"""The commands that set up, load, back up and prune an installation. Most return their success."""

from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path

from gateway.cli.console import err, out, progress_bar
from gateway.cli.doctor import load_added_engines
from gateway.cli.ingesting import summarize
from gateway.config import Config
from gateway.wiring import open_installation
from lakegraph.catalog.syncs import select_syncables
from lakegraph.governance.enforcers import Enforcers, bootstrap
from lakegraph.model.errors import BadInput, for_operator, outcome_of, split_errors
from lakegraph.model.text import label
from lakegraph.operations.retention.pruning import Pruner
from lakegraph.sources.contract import SourceSettings
from lakegraph.store.backups import back_up, restore
from lakegraph.topology.secrets import SecretCipher


async def set_up(config: Config) -> bool:
    async with open_installation(config) as installation:
        out.print("The store is up to date.")
        for export in installation.services.quality.exports.each:
            for problem in await export.set_up():
                err.print(f"Quality storage in {export.engine.name}: {problem}")
            if not export.problems:
                out.print(f"The quality storage in {export.engine.name} passes its check.")
        return not any(export.problems for export in installation.services.quality.exports.each)


async def bootstrap_ranger(config: Config, *, dry_run: bool) -> bool:
    with closing(config.new_router()) as router, closing(Enforcers(router)) as enforcers:
        if error := await outcome_of(load_added_engines(config, router)):
            err.print(f"Engines that admins added are left out. {for_operator(error)}")
        if not enforcers.by_name():
            raise BadInput("No Ranger is configured. Add a [ranger.ENGINE] section.")
        internal = config.policy.internal_schemas
        outcomes = {
            name: await outcome_of(bootstrap(enforcer, router, internal, dry_run=dry_run))
            for name, enforcer in enforcers.by_name().items()
        }
    done, failed = split_errors(outcomes)
    for name, lines in done.items():
        for line in lines or ["Its policies are as they should be."]:
            out.print(f"{name}: {line}")
    for name, error in failed.items():
        err.print(f"{name}: {for_operator(error)}")
    return not failed


async def reseal_secrets(config: Config, *, new_key: bool) -> bool:
    seal = SecretCipher(config.connections)
    async with open_installation(config) as installation:
        if new_key:
            seal.add_key()
        done, failed = split_errors(await installation.store.write(seal.reseal))
    out.print(f"Connections sealed under the first key: {len(done)}.")
    for error in failed.values():
        err.print(for_operator(error))
    return not failed


async def sync_all(config: Config, names: Collection[str] | None, *, accept_removals: bool) -> bool:
    succeeded = []
    async with open_installation(config) as installation:
        syncs = installation.services.catalog.syncs
        if not (syncables := await syncs.syncables()):
            raise BadInput(
                "No engine or source is configured. Write lakegraph.toml, or pass --config."
            )
        for syncable in select_syncables(syncables, names):
            with progress_bar(syncable.key.name) as progress:
                report = await syncs.run(syncable, progress, accept_removals=accept_removals)
            succeeded.append(summarize(syncable.key.name, report))
        await installation.services.search.indexer.catch_up()
    return all(succeeded)


async def ingest_paths(config: Config, name: str, sources: Sequence[SourceSettings]) -> bool:
    name = label(name, ["name"])
    async with open_installation(config) as installation:
        source = await installation.sources.ingested(name, sources)
        with progress_bar(name) as progress:
            report = await installation.services.catalog.syncs.run(source, progress)
        await installation.services.search.indexer.catch_up()
    return summarize(name, report)


def back_up_store(config: Config, file: Path) -> None:
    back_up(config.store, file)
    out.print(f"The store is backed up in {file}.")
    keys = {
        config.connections.key_file: not config.connections.keys,
        config.auth.key_file: not config.auth.issuer,
    }
    for key_file in (each for each, is_in_use in keys.items() if is_in_use and each.exists()):
        out.print(f"It does not hold {key_file}. Keep that too, in another place.")


def restore_store(config: Config, file: Path, *, replace: bool) -> None:
    restore(config.store, file, replace=replace)
    out.print(f"The store is restored from {file}. Run `lakegraph doctor`, then `lakegraph sync`.")


async def prune_store(config: Config) -> None:
    async with open_installation(config) as installation:
        counts = await Pruner(installation.store, config.retention).prune()
    details = ", ".join(f"{what}: {amount:,}" for what, amount in counts.items())
    out.print(f"Pruned {details}" if counts else "Nothing is old enough to prune.")
