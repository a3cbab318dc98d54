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
        sys.exit(str(error))
