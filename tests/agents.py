"""What the tests of agents share."""

import asyncio
import contextlib

from temporalio.worker import Replayer

import scenecall


async def next_event(agent, kind, after=0):
    async with asyncio.timeout(60), contextlib.aclosing(agent.events(after)) as events:
        async for event in events:
            if event.kind == kind:
                return event
    raise AssertionError(f"the agent ended with no {kind}")


async def all_events(agent, after=0):
    async with asyncio.timeout(60):
        return [event async for event in agent.events(after)]


def sent(simulator, role, request=-1):
    messages = simulator.requests[request].body["messages"]
    return [message["content"] for message in messages if message["role"] == role]


async def assert_replays(client, agent_id):
    """Every run of the agent, from its last back to its first."""
    replayer, run_id = Replayer(workflows=[], plugins=[scenecall.ScenecallPlugin()]), None
    for runs in range(1, 1000):
        history = await client.get_workflow_handle(agent_id, run_id=run_id).fetch_history()
        await replayer.replay_workflow(history)
        started = history.events[0].workflow_execution_started_event_attributes
        if not (run_id := started.continued_execution_run_id):
            return runs
    raise AssertionError("too many runs")
