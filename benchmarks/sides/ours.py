"""scenecall, at its defaults, with a SQLite ledger."""

import asyncio
import sys

import scenecall
from benchmarks import stage
from scenecall.worker.running import resident_worker


async def caller(config):
    scenes = await scenecall.connect(config)
    return lambda text: scenes.call("ask", {"text": text})


if __name__ == "__main__":
    asyncio.run(stage.serve(resident_worker(sys.argv[1])))
