"""One session of 1,000 steps, under a limit of 32,000 tokens, while its worker is killed."""

import asyncio
import collections
import contextlib
import itertools
import json
import os
import re
import sqlite3
import statistics
import time
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import scenecall
from benchmarks import stage as staging
from benchmarks.sides.researcher import read_page
from scenecall.testing import Reply, Simulator

TURNS, STEPS_IN_A_TURN, LIMIT = 40, 25, 32_000
KILLED_AT = (110, 210, 310, 410, 510)
"""All in the first half, so that one worker lives long enough for a leak to show."""
BLOCK = 100


@dataclass(frozen=True)
class Sample:
    at: float
    worker: int
    cpu_ticks: int
    megabytes: float


def _model(body):
    """Read the pages one after another. Only the last message says how far it has come."""
    if "tools" not in body:
        return Reply("Notes on the pages so far. " * 25)
    number = int(re.match(r"\D+(\d+)", body["messages"][-1]["content"])[1]) + 1
    if number % STEPS_IN_A_TURN == 0:
        return Reply("What the pages say. " * 20)
    return Reply("I will read on. " * 12, tool_calls=[("read_page", {"number": number})])


def _sample(worker):
    stat = Path(f"/proc/{worker.pid}/stat").read_text().rpartition(")")[2].split()
    megabytes = int(stat[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6
    return Sample(time.monotonic(), worker.pid, int(stat[11]) + int(stat[12]), megabytes)


def _project(stage, simulator):
    models = {"flat": {"price": {"input": 2, "cached_input": 0.04, "output": 8}}}
    path = stage.project("session", base_url=simulator.url("openai"), models=models)
    config = json.loads(path.read_text())
    config["scenes"]["ask"] |= {"max_total_input_tokens": LIMIT, "max_output_tokens": 800}
    path.write_text(json.dumps(config))
    return path


async def _talk(agent):
    for turn in range(TURNS):
        await agent.ask(f"Read on from page {turn * STEPS_IN_A_TURN}.")
    await agent.close()


async def measure():
    """a session of 1,000 steps through five kills"""
    async with staging.set_up() as stage:
        simulator = stage.stack.enter_context(Simulator(prices={"flat": ("0.04", "2", "8")}))
        simulator.always(_model, "openai")
        config = _project(stage, simulator)
        worker = await stage.worker("researcher", config)
        scenes = await scenecall.connect(config)
        tools = [scenecall.Tool(read_page, timeout=timedelta(seconds=10))]
        agent = await scenes.start_agent("ask", tools=tools, keep_open=True)
        talking, samples, kinds = asyncio.create_task(_talk(agent)), [], collections.Counter()
        async for event in agent.events():
            kinds[event.text if event.kind == "compaction" else event.kind] += 1
            if event.kind == "step":
                samples.append(_sample(worker))
                if len(samples) in KILLED_AT:
                    await asyncio.sleep(0.04 * KILLED_AT.index(len(samples)))  # At other moments.
                    worker.kill()
                    worker = await stage.worker("researcher", config)
        await talking
        result = await agent.result()
        print(f"steps: {result.steps}, in {kinds['turn_end']} turns, with {len(KILLED_AT)} kills")
        await _report_tools(scenes.client, agent.id, config, kinds)
        _report_ledger(config, simulator, kinds)
        _report_blocks(samples)


async def _report_tools(client, agent_id, config, kinds):
    completed, run_id, sizes = collections.Counter(), None, []
    while run_id != "":
        history = await client.get_workflow_handle(agent_id, run_id=run_id).fetch_history()
        sizes.append(sum(event.ByteSize() for event in history.events))
        for event in history.events:
            if asked := event.activity_task_completed_event_attributes.scheduled_event_id:
                scheduled = history.events[asked - 1].activity_task_scheduled_event_attributes
                completed[scheduled.activity_id] += 1
        first = history.events[0].workflow_execution_started_event_attributes
        run_id = first.continued_execution_run_id
    runs = config.with_name("tool.log").read_text().splitlines()
    # Temporal starts a further attempt only of an activity that has not completed.
    repeated = len(runs) - len(set(runs)) + completed.total() - len(completed)
    cut_short = len(runs) - len({run.split()[0] for run in runs})
    print(f"tools: {len(completed)} completed, and {kinds['tool_result']} results in the events")
    print(
        f"finished tools repeated: {repeated}; run again after a kill cut them short: {cut_short}"
    )
    print(f"runs: {len(sizes)}, and the largest history has {max(sizes) / 1e6:.2f} MB")


def _report_ledger(config, simulator, kinds):
    with contextlib.closing(sqlite3.connect(config.parent / ".scenecall/ledger.db")) as ledger:
        rows, lost, summaries, tokens, cached, largest = ledger.execute(
            "SELECT count(*), sum(outcome = 'lost'), sum(track = 'summary'), sum(input_tokens), "
            "sum(cached_input_tokens), max(input_tokens) FROM ob_ai_call WHERE sent"
        ).fetchone()
    print(f"requests: {len(simulator.requests)}; rows: {rows}, of which {lost} are lost")
    dropped = kinds["dropped old tool results"]
    print(f"compactions: {dropped} dropped old results, and {summaries} were summaries")
    print(f"largest request: {largest:,} of the provider's tokens")
    print(f"cached share of input: {cached / tokens:.1%}")


def _report_blocks(samples):
    print("against the second hundred:  median time a step   worker's CPU a step   its memory")
    blocks = [_block(samples[start : start + BLOCK]) for start in range(0, len(samples), BLOCK)]
    for number, block in enumerate(blocks):
        ratios = "".join(
            f"{own / base:>19.2f}x" for own, base in zip(block, blocks[1], strict=True)
        )
        print(f"  steps to {(number + 1) * BLOCK:>5}        {ratios}")
    print(f"  the second hundred: {blocks[1][0] * 1000:.0f} ms a step, and {blocks[1][2]:.0f} MB")


def _block(samples):
    steps = [(a, b) for a, b in itertools.pairwise(samples) if a.worker == b.worker]
    return (
        statistics.median(b.at - a.at for a, b in steps),
        statistics.mean(b.cpu_ticks - a.cpu_ticks for a, b in steps),
        max(sample.megabytes for sample in samples),
    )
