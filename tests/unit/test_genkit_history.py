"""Earlier turns in Genkit's shape."""

import pytest

from scenecall import InvalidInput
from scenecall.contract.requests import valid_messages

PHOTO = "data:image/png;base64,AAAA"


def said(role, *parts):
    return {"role": role, "content": list(parts)}


def test_text_media_data_and_reasoning_become_what_a_provider_takes():
    history = [
        said("user", {"text": "看"}, {"media": {"url": PHOTO, "contentType": "image/png"}}),
        said("model", {"reasoning": "嗯"}, {"text": "一只", "media": None}, {"text": "猫"}),
        said("user", {"data": {"名": 1}, "metadata": {"a": 1}}, {"custom": {"b": 2}}),
        {"role": "model", "content": "好", "metadata": {"purpose": "history"}},
    ]
    image = {"type": "image_url", "image_url": {"url": PHOTO}}
    expected = [
        {"role": "user", "content": [{"type": "text", "text": "看"}, image]},
        {"role": "assistant", "content": "一只猫", "reasoning_content": "嗯"},
        {"role": "user", "content": '{"名": 1}'},
        {"role": "assistant", "content": "好"},
    ]
    assert valid_messages(history) == expected
    assert valid_messages(expected) == expected  # A worker validates them again.


def test_tool_responses_find_their_requests_by_ref_or_else_in_order():
    def request(city, **ref):
        return {"toolRequest": {"name": "weather", "input": {"city": city}, **ref}}

    def response(output, **ref):
        return {"tool_response": {"name": "weather", "output": output, **ref}}

    asked, *results = valid_messages(
        [
            said("model", request("杭州"), request("北京", ref="r"), request("上海")),
            said("tool", response({"c": 3}, ref="r"), response("晴"), response("雨")),
        ]
    )
    arguments = {call["id"]: call["function"]["arguments"] for call in asked["tool_calls"]}
    assert {arguments[result["tool_call_id"]]: result["content"] for result in results} == {
        '{"city": "北京"}': '{"c": 3}',
        '{"city": "杭州"}': "晴",
        '{"city": "上海"}': "雨",
    }


@pytest.mark.parametrize(
    ("message", "says"),
    [
        (said("system", {"media": {"url": "https://a/b.png"}}), "holds only text"),
        (said("user", {"media": {"url": "https://a/b", "contentType": "audio/mp3"}}), "audio/mp3"),
        (said("user", {"txet": "x"}), r"messages\.0\.content\.0: a part holds text"),
        (said("user", {"text": "x"}, "y"), r"content\.1: a part holds text"),
        (said("tool", {"toolResponse": {"name": "f", "output": 1}}), "`ref`"),
        (said("user", {"toolRequest": {"name": "f"}}), "only an assistant's"),
    ],
)
def test_what_cannot_be_sent_is_refused_with_its_cause(message, says):
    with pytest.raises(InvalidInput, match=says):
        valid_messages([message])


async def test_the_provider_gets_the_history(calls, simulator):
    history = [said("user", {"text": "你好"}), said("model", {"text": "您好！"})]
    await calls.attempt(await calls.plan(messages=history))

    assert simulator.requests[0].body["messages"] == [
        {"role": "user", "content": "你好"},
        {"role": "assistant", "content": "您好！"},
        {"role": "user", "content": "x"},
    ]
