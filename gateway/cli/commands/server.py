"""The commands that set a server up, run it, and examine it."""

import asyncio
from pathlib import Path
from typing import Annotated

from typer import Option

from gateway.cli.commands.options import (
    ConfigFile,
    finish,
    load,
)
from lakegraph.model.errors import BadInput

DEMO = Path(".lakegraph/demo")
Port = Annotated[int | None, Option(min=0, max=65535, help="Default: 8000. 0 takes a free one.")]


def demo(
    port: Port = None,
    state: Annotated[Path, Option(metavar="DIR", help="Where the demo keeps its files.")] = DEMO,
) -> None:
    """Build a sample lakehouse, serve it, and print sign-in links."""
    from gateway.cli.serving import run_demo

    run_demo(state, port)


def init(
    trino: Annotated[
        str | None, Option(metavar="URL", help="Trino's coordinator. Without this, init asks.")
    ] = None,
    url: Annotated[
        str, Option(help="The gateway's address, as Trino reaches it.")
    ] = "http://127.0.0.1:8000",
    engine: Annotated[str, Option(help="A name for this Trino.")] = "trino",
    service_user: Annotated[str, Option(help="The gateway's own user in Trino.")] = "lakegraph",
    ca_file: Annotated[
        Path | None, Option(metavar="FILE", help="Signed the certificate of --trino.")
    ] = None,
    issuer: Annotated[
        str | None, Option(metavar="URL", help="Your OpenID provider. Default: local tokens.")
    ] = None,
    audience: Annotated[str, Option(help="The audience of its tokens.")] = "lakegraph",
    store: Annotated[
        str | None, Option(metavar="URL", help="A PostgreSQL database. Default: a SQLite file.")
    ] = None,
    config: Annotated[Path, Option(metavar="FILE", help="The file to write.")] = Path(
        "lakegraph.toml"
    ),
) -> None:
    """Write a config file, and a file for Trino's event listener with a new key."""
    from gateway.cli.init import Answers, ask, write_files

    answers = Answers(trino or "", url, engine, service_user, ca_file, issuer, audience, store)
    asyncio.run(write_files(config, answers if trino else ask(config, answers)))


def serve(
    config: ConfigFile = None,
    host: Annotated[str | None, Option(help="Default: 127.0.0.1.")] = None,
    port: Port = None,
    workers: Annotated[int | None, Option(min=1, help="Processes. Default: 1.")] = None,
    trino: Annotated[str | None, Option(metavar="URL", help="A first look at a Trino.")] = None,
    lake: Annotated[
        Path | None, Option(metavar="DIR", help="A first look at Delta tables.")
    ] = None,
    user: Annotated[str | None, Option(help="Whose view a first look shows.")] = None,
    ca_file: Annotated[
        Path | None, Option(metavar="FILE", help="Signed the certificate of --trino.")
    ] = None,
) -> None:
    """Migrate the store and serve. With --trino or --lake, no config file is needed."""
    from gateway.cli.serving import FirstLook, run_configured, run_first_look

    if trino or lake:
        if config or (workers or 1) > 1:
            raise BadInput("A first look takes neither --config nor --workers.")
        run_first_look(FirstLook(trino, lake, user, ca_file), host, port)
    elif user or ca_file:
        raise BadInput("--user and --ca-file go with --trino or --lake.")
    else:
        run_configured(config, host, port, workers)


def schema(
    config: ConfigFile = None,
    baseline: Annotated[
        Path | None, Option(help="Print nothing, and fail if the schema breaks or outgrows this.")
    ] = None,
    advance: Annotated[bool, Option(help="Add to the baseline what is new.")] = False,
) -> None:
    """Print the GraphQL schema. It is the same for every configuration."""
    from gateway.cli.schema_baseline import check_baseline
    from resolvers.schema import build_schema

    if baseline:
        finish(check_baseline(str(build_schema()), baseline, advance=advance))
    elif advance:
        raise BadInput("--advance needs --baseline.")
    else:
        print(build_schema())


def doctor(config: ConfigFile = None) -> None:
    """Check each dependency, and say how to mend what fails."""
    from gateway.cli.doctor import examine

    finish(asyncio.run(examine(load(config))))
