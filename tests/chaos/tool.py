"""The sessions' tool. It notes each of its runs in a file that all workers share."""

import asyncio
import json
import time
from dataclasses import dataclass
from pathlib import Path

from temporalio import activity

RUNS_FILE = "tool-runs.jsonl"


@dataclass(frozen=True)
class ToolRun:
    ticket: str
    attempt: int
    at: float


@activity.defn
async def stamp(ticket: str) -> str:
    """Stamp a ticket."""
    with Path(RUNS_FILE).open("a") as runs:
        runs.write(json.dumps([ticket, activity.info().attempt, time.monotonic()]) + "\n")
    await asyncio.sleep(0.3)  # So that a fault can find it running.
    return f"stamped {ticket}"


def runs_in(directory):
    path = directory / RUNS_FILE
    lines = path.read_text().splitlines() if path.exists() else []
    return [ToolRun(*json.loads(line)) for line in lines]
