"""`lakegraph channel test`, with which the operator tries a webhook or a mail channel."""

from gateway.cli.console import err, out
from gateway.cli.keys import operator
from gateway.config import Config
from gateway.wiring import open_installation


async def try_channel(config: Config, workspace: str, name: str) -> bool:
    """Send a test message, and return whether nothing is wrong."""
    async with open_installation(config) as installation:
        result = await installation.services.changes.channels.test(operator(workspace), name)
    out.print(f"The test message was {'' if result.delivered else 'not '}delivered to {name}.")
    for problem in result.problems:
        err.print(problem)
    return not result.problems
