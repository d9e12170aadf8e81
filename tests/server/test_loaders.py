"""The batching that every loader shares."""

import asyncio

import pytest

from lakegraph.model.errors import NotFound
from loaders.base import CallerLoader


def doubling(batches, released=None):
    """A loader that doubles numbers, and has no 0. It records the batches that it finishes."""

    async def fetch(keys):
        await (released.wait() if released else asyncio.sleep(0))
        batches.append(keys)
        return [2 * key or NotFound("There is no 0.") for key in keys]

    loader = CallerLoader(None, None)
    loader.fetch = fetch
    return loader


async def settle():
    for _ in range(20):
        await asyncio.sleep(0)


def test_single_and_bulk_loads_share_one_batch_and_one_cache():
    async def run():
        loader = doubling(batches := [])
        first = await asyncio.gather(loader.load(1), loader.load_all([1, 2, 2]), loader.load(3))

        assert first == [2, [2, 4, 4], 6]
        assert await loader.load_all([3, 4]) == [6, 8]
        assert await loader.load(2) == 4
        assert batches == [[1, 2, 3], [4]]

    asyncio.run(run())


def test_an_error_fails_only_its_own_key():
    async def run():
        loader = doubling([])
        error, two = await loader.load_all([0, 1])

        assert (type(error), two) == (NotFound, 2)
        with pytest.raises(NotFound):
            await loader.load(0)

    asyncio.run(run())


def test_cancelling_one_load_leaves_the_batch_for_the_others():
    async def run():
        loader = doubling([], released := asyncio.Event())
        cancelled, kept = (asyncio.create_task(loader.load(key)) for key in (1, 2))
        await settle()
        cancelled.cancel()
        await settle()
        released.set()

        assert await kept == 4

    asyncio.run(run())


def test_cancelling_a_bulk_load_stops_its_batch_and_leaves_nobody_waiting():
    async def run():
        loader = doubling(batches := [], released := asyncio.Event())
        cancelled, other = (asyncio.create_task(loader.load_all([key])) for key in (1, 2))
        await settle()
        cancelled.cancel()
        await settle()
        released.set()
        await settle()

        assert batches == []
        assert other.cancelled()

    asyncio.run(run())
