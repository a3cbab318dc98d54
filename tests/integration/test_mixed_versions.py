"""Clients and workers of different releases on one task queue."""

import json

import pytest
from temporalio.client import WorkflowFailureError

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
