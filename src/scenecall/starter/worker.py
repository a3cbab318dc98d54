"""Serve this project's scenes: `python worker.py`."""

import asyncio
import logging
import sys

import scenecall

if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    logging.getLogger("scenecall").setLevel(logging.INFO)
    try:
        asyncio.run(scenecall.run_worker())
    except scenecall.SceneError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, scenecall.ConfigError) else 1)
