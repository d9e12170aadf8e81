"""Loads events into data-rentgen as its Kafka consumer does, with no Kafka.

It runs in that program's environment. For each line of standard input, which is a file with one
batch of events, it prints the seconds that the batch took.
"""

import asyncio
import logging
import os
import sys
import time
from pathlib import Path

from data_rentgen.consumer.extractors import BatchExtractor
from data_rentgen.consumer.saver import DatabaseSaver
from data_rentgen.openlineage.run_event import OpenLineageRunEvent
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine


async def load_batches() -> None:
    engine = create_async_engine(os.environ["DATA_RENTGEN__DATABASE__URL"])
    sessions = async_sessionmaker(engine, expire_on_commit=False)
    for line in sys.stdin:
        messages, began = read_lines(line.strip()), time.perf_counter()
        extractor = BatchExtractor()
        batch = extractor.add_events(list(map(OpenLineageRunEvent.model_validate_json, messages)))
        async with sessions() as session:
            await DatabaseSaver(session, logging.getLogger()).save(batch)
        print(time.perf_counter() - began, flush=True)


def read_lines(file: str) -> list[bytes]:
    return Path(file).read_bytes().splitlines()


asyncio.run(load_batches())
