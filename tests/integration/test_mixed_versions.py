"""Clients and workers of different releases on one task queue."""

import json
from pathlib import Path

import pytest
from temporalio.client import WorkflowFailureError, WorkflowHistory
from temporalio.worker import Replayer

import scenecall
from scenecall import wire
from scenecall.contract.failures import error_from_cause

CALL = {"scene": "ask", "input": {"text": "x"}}


async def test_a_field_of_a_later_release_is_refused_by_name(deployment, simulator):
    scenes = await deployment.start()
    tool = {"name": "t", "arguments": [], "approve_above": 100}
    for number, (workflow, request, name) in enumerate(
        [
            (wire.SCENE_CALL, CALL | {"user_budget": "1"}, "'user_budget'"),
            (wire.SCENE_CALL, CALL | {"input": 7}, "could not read the request: input"),
            (wire.SCENE_AGENT, {"call": CALL | {"user_budget": "1"}, "tools": []}, "call.user_b"),
            (wire.SCENE_AGENT, {"call": CALL, "tools": [tool]}, "'tools.approve_above'"),
            (wire.SCENE_BATCH, {"batch_id": "b", "concurrency": 1, "cap": "1"}, "'cap'"),
        ]
    ):
        with pytest.raises(WorkflowFailureError) as failure:
            await scenes.client.execute_workflow(
                workflow, request, id=f"{deployment.queue}-{number}", task_queue=deployment.queue
            )
        error = error_from_cause(failure.value.cause)
        assert isinstance(error, scenecall.InvalidInput) and name in str(error)
    assert not simulator.requests

    handle = await scenes.start("ask", {"text": "x"}, seed=0)
    await handle.result()
    history = await scenes.client.get_workflow_handle(handle.workflow_id).fetch_history()
    (payload,) = history.events[0].workflow_execution_started_event_attributes.input.payloads
    assert json.loads(payload.data) == CALL | {"seed": 0}


async def test_an_agent_replays_that_an_old_worker_began_with_options_it_did_not_know():
    """That worker dropped an approval's rule, and took a scene for an activity."""
    text = Path(__file__).with_name("agent_begun_by_0_1_0.json").read_text("utf-8")
    replayer = Replayer(workflows=[], plugins=[scenecall.ScenecallPlugin()])
    result = await replayer.replay_workflow(WorkflowHistory.from_json("agent", text))
    assert result.replay_failure is None
