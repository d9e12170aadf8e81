"""`lakegraph backup`, `restore` and `prune`."""

from pathlib import Path

from gateway.cli.console import out
from gateway.config import Config
from gateway.wiring import open_installation
from lakegraph.operations.retention.pruning import Pruner
from lakegraph.store.backups import back_up, restore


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
