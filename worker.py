"""Serve this project's scenes and flows: `python worker.py [--simulate]`."""

import asyncio
import logging
import sys

import scenecall
from activities.orders import find_order, refund_order
from workflows.assistant import Assistant
from workflows.report import Report

if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("scenecall").setLevel(logging.INFO)
    serving = scenecall.run_worker(
        workflows=[Report, Assistant],
        activities=[find_order, refund_order],
        simulate="--simulate" in sys.argv,
    )
    try:
        asyncio.run(serving)
    except scenecall.SceneError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, scenecall.ConfigError) else 1)
