"""Serve this project's scenes and flows: `python worker.py [--simulate]`."""

import asyncio
import sys

import scenecall
from activities.orders import find_order, refund_order
from workflows.assistant import Assistant
from workflows.report import Report

if __name__ == "__main__":
    try:
        scenecall.load_env_file()
        serving = scenecall.run_worker(
            workflows=[Report, Assistant],
            activities=[find_order, refund_order],
            simulate="--simulate" in sys.argv,
        )
        asyncio.run(serving)
    except scenecall.SceneError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, scenecall.ConfigError) else 1)
