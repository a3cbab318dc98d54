import pytest

from scenecall import InvalidInput, RoutesExhausted, UnknownScene, VolatilePrefix
from tests.deployment import DEEPSEEK, FLAT, GLM

GREET = """\
---
model: vertexai/gemini-1.5-flash
config: {temperature: 0.9, topP: 0.5, maxOutputTokens: 400, stopSequences: [END], topK: 3}
scenecall.system_variables: [style]
output:
  schema:
    greeting: string
---
{{role "system"}}Greet like {{style}}.
{{role "model"}}Ready.
{{role "user"}}{{who}}
"""


@pytest.fixture
def greeting(deployment):
    deployment.write("prompts/greet.prompt", GREET)
    deployment.write("prompts/greet.formal.prompt", GREET.replace("Greet", "Bow"))
    deployment.config["model_aliases"] = {"vertexai/gemini-1.5-flash": DEEPSEEK}
    return deployment


async def test_a_prompt_is_called_with_no_scene_and_in_a_variant(greeting, simulator):
    scenes = await greeting.start()
    plain = await scenes.call("greet", {"who": "李雷"})
    formal = await scenes.call("greet", {"who": "李雷"}, variant="formal")

    body = simulator.requests[0].body
    assert [message["role"] for message in body["messages"]] == ["system", "assistant", "user"]
    assert "JSON Schema" in body["messages"][-1]["content"]
    sent = [body.get(key) for key in ("temperature", "top_p", "max_tokens", "stop", "topK")]
    assert sent == [0.9, 0.5, 400, ["END"], None]
    assert plain.output == {"greeting": "[simulated]"}
    assert [(row.variant, row.prompt_version) for row in greeting.rows()] == [
        (None, plain.prompt_version),
        ("formal", formal.prompt_version),
    ]
    assert plain.prompt_version != formal.prompt_version
    with pytest.raises(InvalidInput, match="no variant 'rude'"):
        await scenes.call("greet", variant="rude")


async def test_the_call_wins_over_the_scene_and_the_scene_over_the_file(greeting, simulator):
    greeting.scene("hello", prompt="greet", version=None, routes=[FLAT], temperature=0.1)
    scenes = await greeting.start()
    await scenes.call("hello", {"who": "x"})
    await scenes.call("hello", {"who": "x"}, model=DEEPSEEK, config={"maxOutputTokens": 50})

    keys = ("model", "temperature", "top_p", "max_tokens")
    assert [[request.body[key] for key in keys] for request in simulator.requests] == [
        ["flat", 0.1, 0.5, 400],
        ["deepseek-flash", 0.1, 0.5, 50],
    ]
    with pytest.raises(UnknownScene):  # Its name is no way round the scene.
        await scenes.call("greet", {"who": "x"})


async def test_a_call_cannot_get_past_filing_prices_limits_or_the_prefix_rule(greeting, simulator):
    scenes = await greeting.start()
    with pytest.raises(RoutesExhausted, match="ProviderNotFiled"):
        await scenes.call("greet", {"who": "x"}, model=GLM)
    for options in (
        {"model": "deepseek/unpriced"},
        {"config": {"max_output_tokens": 801}},
        {"config": {"n": 5}},
    ):
        with pytest.raises(InvalidInput):
            await scenes.call("greet", {"who": "x"}, **options)
    with pytest.raises(VolatilePrefix, match="2026-12-25"):
        await scenes.call("greet", {"who": "x", "style": "2026-12-25"})
    assert simulator.requests == []


async def test_an_image_goes_only_to_a_route_that_takes_one(deployment, simulator):
    deployment.write("prompts/look.prompt", "What is this? {{media url=url}}")
    deployment.scene("look", prompt="look", version=None, routes=[FLAT, DEEPSEEK])
    scenes = await deployment.start()
    url = "data:image/png;base64,AAAA"

    assert (await scenes.call("look", {"url": url})).provider == "deepseek"
    (message,) = simulator.requests[0].body["messages"]
    assert message["content"][1] == {"type": "image_url", "image_url": {"url": url}}
    assert deployment.rows()[0].hold_nanos > 2048 * 1000

    with pytest.raises(InvalidInput, match="none of these routes takes one"):
        await scenes.call("look", {"url": url}, model=FLAT)
    for refused in ("file:///etc/passwd", "http://example.com/a.png", "data:text/html,x"):
        with pytest.raises(InvalidInput, match="https: or data:image/"):
            await scenes.call("look", {"url": refused})
    assert len(simulator.requests) == 1
