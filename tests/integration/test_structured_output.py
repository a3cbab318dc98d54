import copy

import pytest
from pydantic import BaseModel, field_validator

import scenecall
from scenecall.testing import Reply
from tests.deployment import CITY, DEEPSEEK, FLAT


class Capital(BaseModel):
    city: str

    @field_validator("city")
    @classmethod
    def is_capitalised(cls, city):
        if city == "boom":
            raise KeyError("a bug in the validator")
        if not city.istitle():
            raise ValueError("start with a capital letter")
        return city


@scenecall.register_schema
class RegisteredCapital(Capital):
    pass


@pytest.mark.parametrize(
    "answer",
    ['{"city": "巴黎"}', '```json\n{"city": "巴黎"}\n```', '好的，见 [1]：{"city": "巴黎"} 🙂'],
)
async def test_json_is_found_with_no_paid_reask(deployment, simulator, answer):
    deployment.scene(output_schema=CITY)
    scenes = await deployment.start()
    simulator.script(Reply(answer))

    result = await scenes.call("ask", {"text": "hi"})

    assert (result.output, result.text, result.attempts) == ({"city": "巴黎"}, answer, 1)


async def test_a_reask_says_what_was_wrong_behind_the_same_prefix(deployment, simulator):
    scenes = await deployment.start()
    simulator.script(Reply('{"town": "Paris"}'), Reply('{"city": "Paris"}'))

    result = await scenes.call("ask", {"text": "hi"}, output_schema=CITY)

    first, second = (request.body["messages"] for request in simulator.requests)
    assert second[:-1] == [*first, {"role": "assistant", "content": '{"town": "Paris"}'}]
    assert "'city' is a required property" in second[-1]["content"]
    assert [(r.reason, r.outcome) for r in deployment.rows()] == [
        ("first", "invalid_output"),
        ("re-ask", "ok"),
    ]
    assert result.cost == simulator.bill and deployment.breaker() is None

    shown = (await deployment.cli("calls", result.call_id)).stdout
    for text in ("You are terse.", '{"town": "Paris"}', "That answer was rejected", "re-ask: ok"):
        assert text in shown


async def test_reasks_stay_small_and_the_next_route_starts_clean(deployment, simulator):
    deployment.scene(routes=[DEEPSEEK, FLAT], output_schema=CITY, max_output_tokens=8000)
    scenes = await deployment.start()
    for kind in ("deepseek", "openai"):
        simulator.always(Reply('{"city": ["' + "x" * 20_000 + '"]}'), kind)
    turns = [{"role": "user", "content": "before"}, {"role": "assistant", "content": "yes"}]
    untouched = copy.deepcopy(turns)

    with pytest.raises(scenecall.RoutesExhausted) as raised:
        await scenes.call("ask", {"text": "hi"}, messages=turns)

    sent = [request.body["messages"] for request in simulator.requests]
    assert [len(messages) for messages in sent] == [4, 6, 6, 4, 6, 6]
    assert sent[3] == sent[0] and turns == untouched
    assert len(sent[2][-1]["content"]) < 1200
    assert all(isinstance(c, scenecall.InvalidOutput) for c in raised.value.causes.values())
    deployment.assert_ledger_balances()


@pytest.mark.parametrize("by_name", [False, True], ids=["output_type", "named in the scene"])
async def test_a_registered_models_validators_cause_reasks(deployment, simulator, by_name):
    deployment.scene(output_schema="RegisteredCapital" if by_name else None)
    scenes = await deployment.start()
    simulator.script(*(Reply(f'{{"city": "{city}"}}') for city in ("paris", "boom", "Paris")))

    result = await scenes.call(
        "ask", {"text": "hi"}, output_type=None if by_name else RegisteredCapital
    )

    assert result.output == ({"city": "Paris"} if by_name else RegisteredCapital(city="Paris"))
    assert "start with a capital letter" in simulator.requests[1].body["messages"][-1]["content"]
    assert deployment.outcomes() == ["invalid_output", "invalid_output", "ok"]


async def test_an_unregistered_models_validators_run_in_the_caller(deployment, simulator):
    scenes = await deployment.start()
    simulator.script(Reply('{"city": 1}'), Reply('{"city": "paris"}'))

    with pytest.raises(scenecall.InvalidOutput, match=r"capital letter.*register_schema") as raised:
        await scenes.call("ask", {"text": "hi"}, output_type=Capital)

    assert deployment.outcomes() == ["invalid_output", "ok"]
    assert raised.value.cost == simulator.bill


async def test_imports_bring_a_projects_models_to_a_worker_process(deployment, simulator):
    deployment.write(
        "models.py",
        "import pydantic, scenecall\n"
        "@scenecall.register_schema\n"
        "class Count(pydantic.BaseModel):\n"
        "    n: int\n"
        "    def model_post_init(self, _):\n"
        "        assert self.n % 2 == 0, 'n must be even'\n",
    )
    deployment.config["imports"] = ["models"]
    deployment.scene(output_schema="Count")
    await deployment.spawn()
    simulator.script(Reply('{"n": 1}'), Reply('{"n": 2}'))

    result = await (await deployment.connect()).call("ask", {"text": "hi"})

    assert (result.output, result.attempts) == ({"n": 2}, 2)


async def test_a_schema_of_an_older_draft_works_and_a_broken_one_is_refused(deployment, simulator):
    simulator.script(Reply("[1]"), Reply('["a"]'))
    scenes = await deployment.start()
    draft_7 = {"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"type": "string"}]}
    assert (await scenes.call("ask", {"text": "x"}, output_schema=draft_7)).output == ["a"]
    with pytest.raises(scenecall.InvalidInput, match="draft"):
        await scenes.call("ask", {"text": "x"}, output_schema={"$schema": 5})
