"""Scores and comments, and the calls that become golden cases."""

from datetime import timedelta
from decimal import Decimal

import pytest
import sqlalchemy as sa

from scenecall.contract.feedback import validate_feedback
from scenecall.errors import AnswerErased, ConfigError, InvalidInput, UnknownCall
from scenecall.ledger import call_requests, erasure, feedback, tables
from scenecall.operations.comparison import compare_versions
from scenecall.operations.evaluation import golden, recorded_calls
from scenecall.operations.ledger_view import LedgerView
from scenecall.testing import Reply
from scenecall.wire import SUMMARY, CallRequest, Feedback

TOOLS = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}]


async def answered(calls, values=None, **options):
    return await calls.attempt(await calls.plan("ask", values, **options))


async def give(calls, *fields, **named):
    return await calls.database.write(
        feedback.record, validate_feedback(Feedback(*fields, **named))
    )


async def view(calls, question):
    config = calls.context.project.config
    return await calls.database.read(lambda tx: question(LedgerView(config, tx)))


def everything_stored(calls):
    with calls.database.transaction() as tx:
        return repr([tx.execute(sa.select(t)).all() for t in tables.metadata.tables.values()])


@pytest.mark.parametrize(
    "wrong",
    [
        *({"score": s} for s in ("1", None, float("nan"), float("inf"), 10**400, Decimal("sNaN"))),
        *({"comment": comment} for comment in (5, "x" * 10_001)),
        *({"call_id": call_id} for call_id in ("", None, 7)),
    ],
    ids=lambda wrong: repr(wrong)[:30],
)
def test_bad_feedback_is_refused_by_name(wrong):
    with pytest.raises(InvalidInput, match=f"^{next(iter(wrong))}: "):
        validate_feedback(Feedback(**{"call_id": "call", "score": 1} | wrong))


async def test_a_call_has_its_latest_score_and_only_its_tenant_gives_one(calls):
    old = await answered(calls)
    await give(calls, old.call_id, -9)
    calls.pass_time(8 * 86_400)
    ours, nobodys = await answered(calls, tenant="acme"), await answered(calls)
    for call_id, tenant in [(ours.call_id, "other"), (ours.call_id, None), ("absent", "acme")]:
        with pytest.raises(UnknownCall, match="There is no call"):
            await give(calls, call_id, 5, tenant=tenant)
    await give(calls, ours.call_id, True, "first thoughts", "acme")
    await give(calls, ours.call_id, Decimal("0.5"), "好\x00", any_tenant=True)
    await give(calls, nobodys.call_id, 0)

    project = calls.context.project
    report = await calls.database.read(compare_versions, project, project.scene("ask"), None)
    assert [(v["scores"], v["mean_score"]) for v in report["versions"]] == [(2, 0.25)]
    assert [(r["score"], r["comment"]) for r in report["lowest_scores"]] == [
        (0, None),
        (0.5, "好\ufffd"),
    ]


@pytest.mark.parametrize("how", ["erase", "retention"])
async def test_the_comment_and_the_input_go_with_the_calls_text(calls, how):
    call_id = (await answered(calls, {"text": "my-input"}, user="ann")).call_id
    await give(calls, call_id, 1, "my-comment")
    assert "'values': {'text': 'my-input'}" in everything_stored(calls)
    assert "my-comment" in everything_stored(calls)
    calls.pass_time(2 * 86_400)
    if how == "erase":
        await calls.database.write(erasure.erase_user, "ann", None)
    else:
        await calls.database.write(erasure.erase_expired, timedelta(days=1))

    assert "my-" not in everything_stored(calls)
    assert (await view(calls, lambda ledger: ledger.call(call_id)))["feedback"]["score"] == 1
    assert (await give(calls, call_id, 0, "my-later-comment"))[1:] == (0, None)
    with pytest.raises(AnswerErased):
        await calls.database.read(recorded_calls.read_call, call_id)


async def test_a_ledger_that_stores_no_messages_stores_no_input_or_comment(calls):
    privacy = calls.context.project.config.privacy
    vars(calls.context.project.config)["privacy"] = privacy.model_copy(
        update={"store_messages": False}
    )
    call_id = (await answered(calls, {"text": "my-input"})).call_id
    await give(calls, call_id, 1, "my-comment")
    assert "my-" not in everything_stored(calls)


async def test_a_case_sends_what_its_call_sent(calls):
    turns = [{"role": "user", "content": "早"}, {"role": "assistant", "content": "早上好"}]
    first = await answered(calls, {"text": "one"}, messages=turns)
    second = await answered(calls, {"text": "two"}, conversation=first.call_id)
    chat = await answered(calls, {}, messages=[*turns, {"role": "user", "content": "3"}], chat=True)

    async def sent(call_id):
        content = await calls.database.read(call_requests.content, call_id)
        return [(message["role"], message["content"]) for message in content.messages]

    for answer, text in [(first, "one"), (second, "two"), (chat, "3")]:
        call = await calls.database.read(recorded_calls.read_call, answer.call_id)
        assert (call.case["input"], call.notes) == ({"text": text}, [])
        again = await calls.plan("ask", call.case["input"], messages=call.case["messages"])
        assert await sent(again.call_id) == await sent(answer.call_id)


async def test_an_agents_last_step_gives_the_question_and_says_what_is_left_out(calls, simulator):
    simulator.always(Reply(tool_calls=[("look", {})]))
    asking = await answered(calls, {"text": "天气？"}, tools=TOOLS)
    simulator.always(Reply("晴"))
    result = {"role": "tool", "tool_call_id": asking.tool_calls[0].id, "content": "sunny"}
    last = await answered(calls, {}, conversation=asking.call_id, messages=[result])

    call = await calls.database.read(recorded_calls.read_call, last.call_id)
    assert call.case == {"id": asking.call_id, "input": {"text": "天气？"}}
    assert call.notes == ["The call also had what a case cannot hold: tools."]

    with calls.database.transaction() as tx:
        tx.execute(sa.update(tables.requests).values(input=None))
    with pytest.raises(InvalidInput, match="kept no input"):
        await calls.database.read(recorded_calls.read_call, last.call_id)


async def test_a_later_message_to_an_agent_takes_the_place_of_its_first(calls):
    async def step(**fields):
        plan = await calls.plan_request(CallRequest("ask", agent_key="agent", **fields))
        return (await calls.attempt(plan)).call_id

    first = await step(input={"text": "one"})
    second = await step(conversation=first, follow_ups=["two"])
    third = await step(conversation=second, follow_ups=["three", "four"])

    case = (await calls.database.read(recorded_calls.read_call, third)).case
    asked = [message["content"] for message in case["messages"] if message["role"] == "user"]
    assert (asked, case["input"]) == (["one", "two", "three"], {"text": "four"})

    with calls.database.transaction() as tx:
        tx.execute(sa.update(tables.requests).values(prompt_id=SUMMARY))
    with pytest.raises(InvalidInput, match="summarised"):
        await calls.database.read(recorded_calls.read_call, third)


async def test_a_shared_answer_is_scored_copied_and_erased_as_a_call_of_its_own(calls):
    calls.configure(scene={"cache_seconds": 60})
    bought = await answered(calls, {"text": "same"}, user="ann")
    hit = (await calls.plan("ask", {"text": "same"}, user="bo")).earlier_answer
    await give(calls, bought.call_id, 0, "from-ann")
    await give(calls, hit.call_id, 1, "from-bo")
    await calls.database.write(erasure.erase_user, "ann", None)

    call = await calls.database.read(recorded_calls.read_call, hit.call_id)
    assert call.case == {"id": hit.call_id, "input": {"text": "same"}}
    assert [f"from-{user}" in everything_stored(calls) for user in ("ann", "bo")] == [False, True]
    await calls.database.write(erasure.erase_user, "bo", None)
    assert not any(text in everything_stored(calls) for text in ("same", "from-bo"))


async def test_only_what_a_right_answer_would_repeat_is_expected(calls, simulator):
    kinds = {"kind": {"enum": ["a", "b"]}, "why": {"type": "string"}, "sure": {"type": "boolean"}}
    calls.configure(scene={"output_schema": {"type": "object", "properties": kinds}})
    simulator.always(Reply('{"kind": "b", "why": "Because.", "sure": false}'))
    call = await calls.database.read(recorded_calls.read_call, (await answered(calls)).call_id)
    assert call.answered_fields == {"kind": "b", "sure": False}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ask.jsonl", '\ufeff{"input": {"text": "old"}, "expect": {"contains": "x"}}'),
        ("ask.csv", "text;contains\r\nold;x\r\n"),
    ],
)
def test_a_case_is_added_once_and_the_others_stay_as_they_are(calls, tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    case = {"id": "call-1", "input": {"text": '=新\n"\u2028'}, "expect": {"contains": ["y"]}}
    recorded_calls.add_case(tmp_path, "ask", case)
    with pytest.raises(ConfigError, match="has call call-1 already"):
        recorded_calls.add_case(tmp_path, "ask", case)
    with pytest.raises(ConfigError, match="not a regular expression"):
        recorded_calls.add_case(tmp_path, "ask", {"id": "call-2", "expect": {"regex": "("}})

    cases = golden.read_all_cases(tmp_path, "ask", [calls.context.project.scene("ask")])
    assert [each.input for each in cases] == [{"text": "old"}, case["input"]]
    assert (tmp_path / name).read_bytes().startswith(text.encode())
