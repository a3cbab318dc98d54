"""How soon callers hear of their answers, when thousands wait on one client.

The callers are a process of their own, so that every line of its log can be counted, the SDK
core's too. All calls are started before the worker is, so that all the callers wait at once.
"""

import asyncio
import json
import logging
import random
import statistics
import subprocess
import sys
import time
import uuid
from pathlib import Path

import scenecall
from benchmarks import stage as staging
from benchmarks.sides.floor import Floor

CALLERS = 5000
LONGEST_CALL_SECONDS = 2
"""Calls take any time up to this, so they do not end in the order in which they began."""


async def measure():
    """5,000 callers on one client, with the server's default limits"""
    print("seconds from a workflow's end until its caller hears")
    print(f"{'':<18}{'answered':>9}{'median':>8}{'p99':>8}{'worst':>8}{'log lines':>11}")
    for name, side in (("scenecall", "ours"), ("the SDK's result", "floor")):
        late, log_lines = await _run(side)
        p99 = late[int(len(late) * 0.99)]
        seconds = f"{statistics.median(late):>8.2f}{p99:>8.2f}{late[-1]:>8.2f}"
        print(f"{name:<18}{len(late):>9}{seconds}{log_lines:>11}", flush=True)


async def _run(side):
    async with staging.set_up() as stage:
        config, heard, log = stage.project("ours"), stage.root / "heard", stage.root / "log"
        arguments = ("-m", "benchmarks.waiters", side, str(CALLERS), str(config), str(heard))
        with log.open("w") as output:
            callers = stage.process(*arguments, stdin=subprocess.PIPE, stdout=output, stderr=output)
        while not heard.exists() and callers.poll() is None:
            await asyncio.sleep(0.2)
        await stage.worker(side, config)
        await asyncio.to_thread(callers.communicate, "the worker is up\n")
        if callers.returncode:
            raise RuntimeError(f"the callers failed:\n{log.read_text()[-2000:]}")
        heard_at = json.loads(heard.read_text())
        ended_at = await _end_times(heard_at.keys())
        late = sorted(at - ended_at[workflow_id] for workflow_id, at in heard_at.items())
        return late, len(log.read_text().splitlines())


async def _end_times(workflow_ids):
    client, ended_at = await staging.connect(), {}
    while not ended_at.keys() >= workflow_ids:
        await asyncio.sleep(1)
        runs = client.list_workflows("ExecutionStatus = 'Completed'")
        ended_at = {run.id: run.close_time.timestamp() async for run in runs}
    return ended_at


async def _starter(side, config):
    """Return a function that starts a call, and returns its workflow's id and its handle."""
    if side == "ours":
        scenes = await scenecall.connect(config)

        async def start_call(text):
            handle = await scenes.start("ask", {"text": text})
            return handle.workflow_id, handle

        return start_call
    client, slots = await staging.connect(), asyncio.Semaphore(32)

    async def start_workflow(text):
        async with slots:
            name = uuid.uuid4().hex
            return name, await client.start_workflow(Floor.run, text, id=name, task_queue="floor")

    return start_workflow


async def _be_callers(side, count, config, heard):
    start, heard_at, chance = await _starter(side, config), {}, random.Random(0)
    texts = [f"delay={chance.uniform(0, LONGEST_CALL_SECONDS):.2f}" for _ in range(count)]
    started = await asyncio.gather(*map(start, texts))
    heard.touch()
    await asyncio.to_thread(sys.stdin.readline)

    async def wait(workflow_id, handle):
        await handle.result()
        heard_at[workflow_id] = time.time()

    await asyncio.gather(*(wait(*each) for each in started), return_exceptions=True)
    heard.write_text(json.dumps(heard_at))


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    asyncio.run(_be_callers(sys.argv[1], int(sys.argv[2]), sys.argv[3], Path(sys.argv[4])))
