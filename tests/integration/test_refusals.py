"""Every call that Temporal accepts is in the ledger, however it ends."""

import json
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from temporalio.client import WorkflowFailureError
from temporalio.worker import Replayer

import scenecall
from scenecall import wire
from scenecall.calls import closing, refusing
from scenecall.ledger import refusals, tables
from scenecall.testing import failure
from tests.deployment import http_client


def stored(deployment, call_id):
    (row,) = deployment.select(tables.requests, tables.requests.c.call_id == call_id)
    return row


async def error_of(call):
    with pytest.raises(scenecall.SceneError) as raised:
        await call
    return raised.value


async def test_refused_calls_are_found_everywhere(deployment, simulator, serve_dashboard):
    deployment.scene("paused")
    scenes = await deployment.start()
    with deployment.database.transaction() as tx:
        tx.insert_if_absent(tables.pauses, scene="paused", reason="a test")
    who = {"tenant": "acme", "user": "u", "flow": deployment.queue, "tags": {"a": "b"}}
    key = deployment.queue

    bad = await error_of(scenes.call("ask", {"txet": "电热水壶"}, key=key, **who))
    await scenes.call("ask", {"text": "hi"}, key=key, **who)  # The refusal did not take the key.
    others = [
        await error_of(scenes.call("ask", {"text": "other"}, key=key, **who)),
        await error_of(scenes.call("paused", {"text": "hi"})),
        await error_of(scenes.call("invented", {"text": "hi"})),
        await error_of(scenes.embed("invented-too", ["a"] * 3000)),
        await error_of(scenes.call("ask", {"text": "hi"}, conversation=bad.call_id, **who)),
    ]

    assert "has no conversation" in str(others[-1])
    for error in (bad, *others):
        row = stored(deployment, error.call_id)
        assert (row.error, row.error_message) == (type(error).__name__, str(error))
        assert error.cost == 0 and deployment.rows(error.call_id) == []
    row = stored(deployment, bad.call_id)
    assert (row.tenant, row.user_id, row.root_flow, row.tags) == tuple(who.values())
    assert row.input["values"] == {"txet": "电热水壶"}
    assert len(simulator.requests) == 1

    workflow = scenes.client.get_workflow_handle(row.workflow_id, run_id=row.run_id)
    assert (await workflow.describe()).search_attributes["SceneOutcome"] == ["InvalidInput"]
    replayer = Replayer(workflows=[], plugins=[scenecall.ScenecallPlugin()])
    await replayer.replay_workflow(await workflow.fetch_history())

    assert bad.call_id in (await deployment.cli("calls")).stdout
    shown = (await deployment.cli("calls", bad.call_id)).stdout
    assert "InvalidInput" in shown and "电热水壶" in shown and str(bad)[:30] in shown
    listed = await deployment.cli("calls", "--refused", "--scene", "paused", "--json")
    assert [each["error"] for each in json.loads(listed.stdout)] == ["ScenePaused"]

    url = await serve_dashboard()
    async with http_client(url, "token-op") as operator:
        assert "InvalidInput" in (await operator.get(f"/calls/{bad.call_id}")).text
        assert bad.call_id in (await operator.get("/calls?failed=true")).text
        metrics = (await operator.get("/metrics")).text
    assert 'scenecall_refused_calls_total{error="InvalidInput",scene="ask"} 2.0' in metrics
    assert 'scenecall_refused_calls_total{error="UnknownScene",scene=""} 2.0' in metrics
    assert "invented" not in metrics
    async with http_client(url) as owner, http_client(url, "token-b") as stranger:
        assert (await owner.get(f"/v1/calls/{bad.call_id}")).json()["error"]["message"] == str(bad)
        assert (await stranger.get(f"/v1/calls/{bad.call_id}")).status_code == 404


async def test_a_request_that_no_client_checked_is_stored_in_bounds(deployment):
    scenes = await deployment.start()
    sent = [
        {"scene": "x" * 100_000, "input": {"text": "长" * 200_000}, "tags": {"a": 1}},
        {"scene": ["ask"], "input": "\x00", "flow": "f" * 5000, "user": "kept"},
        {"scene": "ask", "input": {"text": "secret"}, "user": "u" * 300},
        {"scene": "ask", "input": {"text": "secret"}, "tenant": 7},
    ]
    for number, request in enumerate(sent):
        with pytest.raises(WorkflowFailureError):
            await scenes.client.execute_workflow(
                wire.SCENE_CALL,
                request,
                id=f"{deployment.queue}-{number}",
                task_queue=deployment.queue,
            )

    rows = sorted(deployment.select(tables.requests))
    huge, mistyped, no_user, no_tenant = rows
    assert all(len(str(row)) < 2 * refusing.MAX_KEPT_CHARACTERS for row in rows)
    assert huge.messages[0]["content"].endswith("长…") and (huge.input, huge.tags) == (None, {})
    assert (mistyped.scene, mistyped.root_flow, mistyped.user_id) == ("", None, "kept")
    assert no_user.messages == no_tenant.messages == [] and no_tenant.tenant is not None
    with deployment.database.transaction(writing=False) as tx:
        groups = refusals.by_scene_and_error(tx, datetime(2020, 1, 1, tzinfo=UTC))
    assert {(group.scene, group.calls) for group in groups} == {(None, 2), ("ask", 2)}


async def test_erasure_reaches_refusals_and_errors(deployment, simulator):
    simulator.script(failure("bad_request"))
    scenes = await deployment.connect()
    async with await deployment.worker():
        failed = await error_of(scenes.call("ask", {"text": "secret"}, user="u"))
        await error_of(scenes.call("ask", {"secret": "secret"}, user="u"))
    assert stored(deployment, failed.call_id).error_message == str(failed)
    queued = await scenes.start("ask", {"secret": "secret"}, user="u")

    erased = await deployment.cli("erase", "--user", "u")
    assert erased.returncode == 0, erased.stderr
    await deployment.start()
    await error_of(queued.result())

    rows = deployment.select(tables.requests)
    assert len(rows) == 3 and "secret" not in str([tuple(row) for row in rows])
    assert all(row.error and row.error_message is None for row in rows)


async def test_a_failure_stays_itself_while_the_ledger_is_away(deployment, simulator, monkeypatch):
    """Its retries would otherwise outlast their timeout, and the workflow would never end."""

    def away(*_):
        raise scenecall.Unavailable("The ledger is away.")

    monkeypatch.setattr(closing, "close_call", away)
    simulator.script(failure("moderation"))
    scenes = await deployment.start()

    error = await error_of(scenes.call("ask", {"text": "hi"}))

    assert isinstance(error, scenecall.ContentRefused) and error.cost is None


async def test_a_refusal_stays_itself_while_the_ledger_is_away(deployment):
    scenes = await deployment.start()
    with deployment.database.transaction() as tx:
        tx.execute(sa.text("ALTER TABLE ob_ai_prefix RENAME TO away"))

    error = await error_of(scenes.call("invented", {}))

    assert isinstance(error, scenecall.UnknownScene) and error.cost == 0
    assert deployment.select(tables.requests) == []
    described = await scenes.client.get_workflow_handle(
        wire.workflow_id_of(error.call_id)
    ).describe()
    assert described.search_attributes["SceneOutcome"] == ["UnknownScene"]
