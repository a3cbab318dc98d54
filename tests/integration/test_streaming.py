import asyncio
import contextlib

import pytest

import scenecall
from scenecall.testing import Reply
from tests.deployment import DEEPSEEK, FLAT
from tests.integration.test_conversations import WEATHER
from tests.postgres import on_both_databases

STORY = "从前有座山，山里有座庙。" * 12
SLOWLY = Reply(STORY, chunk_delay=0.03)


@pytest.fixture(autouse=True)
def ledger_in_reach(deployment, monkeypatch):
    monkeypatch.setenv("SCENECALL_DATABASE_URL", deployment.database_url)


def text_of(events):
    text = ""
    for event in events:
        text = "" if event.kind == "reset" else text + event.text
    return text


@on_both_databases
async def test_text_arrives_from_another_process_and_a_reader_resumes(deployment, simulator):
    simulator.script(Reply(STORY, chunk_delay=0.1))
    await deployment.spawn()
    async with await deployment.connect() as scenes:
        handle = await scenes.start("ask", {"text": "x"}, stream=True)
        async with contextlib.aclosing(handle.events()) as events:
            seen = [await anext(events), await anext(events)]
        assert deployment.outcomes() == ["pending"]
        seen += [event async for event in scenes.handle(handle.call_id).events(seen[-1].offset)]

        assert text_of(seen) == seen[-1].result.text == STORY
        assert [event.offset for event in seen[:-1]] == list(range(1, len(seen)))
        history = await scenes.client.get_workflow_handle(handle.workflow_id).fetch_history()
        assert len(history.events) < 20
    deployment.assert_ledger_balances()


async def test_a_cut_stream_is_estimated_and_its_reader_gets_a_reset(deployment, simulator):
    simulator.script(Reply("z" * 80, chunk_delay=0.03, hang_up=True))
    simulator.script(SLOWLY, kind="openai")
    deployment.scene(routes=[DEEPSEEK, FLAT], attempts_per_route=1)
    scenes = await deployment.start()
    events = [event async for event in scenes.stream("ask", {"text": "x"})]

    (reset,) = [n for n, event in enumerate(events) if event.kind == "reset"]
    assert {(e.attempt, e.text[0]) for e in events[:reset]} == {(1, "z")}
    assert {event.attempt for event in events[reset:]} == {2}
    assert text_of(events) == STORY
    cut, whole = deployment.rows()
    assert (cut.cost_estimated, cut.cost_nanos > 0, whole.cost_estimated) == (True, True, False)


async def test_a_stream_that_drops_inside_a_tool_call_leaves_none_of_it(deployment, simulator):
    first = Reply(tool_calls=[("weather", {"city": "a long way from anywhere"})], hang_up=True)
    simulator.script(first, Reply(tool_calls=[("weather", {"city": "杭州"})]))
    scenes = await deployment.start()
    events = [event async for event in scenes.stream("ask", {"text": "x"}, tools=[WEATHER])]
    assert [event.kind for event in events] == ["reset", "result"]
    assert [call.arguments for call in events[-1].result.tool_calls] == ['{"city": "杭州"}']


@pytest.mark.parametrize(
    ("body", "error_class"),
    [
        (b'data: {"choices": [{"delta": {"content": "ha"}}]}\n\n', "cut_by_provider"),
        (b': keep-alive\n\n{"error": {"message": "busy"}}', "server_error"),
        (b'data: {"error": {"message": "busy"}}\n\n', "server_error"),
        (
            b"data: {oops\n"
            b'data: {"choices": [{"delta": {"content": "a"}, "finish_reason": "stop"}]}',
            "malformed_reply",
        ),
        (b"<html>", "malformed_reply"),
    ],
)
async def test_a_broken_stream_is_retried(deployment, simulator, body, error_class):
    simulator.script(Reply(body=body), Reply("whole"))
    scenes = await deployment.start()
    assert text_of([event async for event in scenes.stream("ask", {"text": "x"})]) == "whole"
    assert [row.error_class for row in deployment.rows()] == [error_class, None]


async def test_a_streamed_answer_is_validated_and_an_error_ends_the_events(deployment, simulator):
    simulator.always(SLOWLY)
    deployment.scene(output_schema={"type": "object"}, reasks=1)
    scenes = await deployment.start()
    kinds = set()
    with pytest.raises(scenecall.RoutesExhausted, match="InvalidOutput"):
        async for event in scenes.stream("ask", {"text": "x"}):
            kinds.add(event.kind)
    assert kinds == {"text", "reset"}


async def test_the_command_and_the_blocking_client_stream(deployment, simulator, monkeypatch):
    simulator.always(SLOWLY)
    await deployment.start()
    done = await deployment.cli("call", "ask", "--input", '{"text": "x"}', "--stream")
    assert done.stdout == STORY + "\n"

    def read():
        with scenecall.connect_blocking(deployment.save()) as scenes:
            return list(scenes.stream("ask", {"text": "x"}))

    monkeypatch.setenv("TEMPORAL_ADDRESS", deployment.address)
    events = await asyncio.to_thread(read)
    assert (text_of(events), len(events) > 2) == (STORY, True)


async def test_without_the_ledger_the_text_comes_whole(deployment, simulator, monkeypatch, caplog):
    monkeypatch.delenv("SCENECALL_DATABASE_URL")
    simulator.always(SLOWLY)
    scenes = await deployment.start()
    assert [e.text async for e in scenes.stream("ask", {"text": "x"})] == [STORY, ""]
    assert "Set SCENECALL_DATABASE_URL to stream" in caplog.text
