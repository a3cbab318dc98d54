"""Real frameworks, in an environment of their own, through `scenecall serve`."""

import asyncio
import json
import os
import subprocess
from decimal import Decimal

import pytest
from ruamel.yaml import YAML

from scenecall.testing import Reply
from tests import manual

FRAMEWORKS = manual.ROOT / "tests" / "frameworks"
PYTHON = FRAMEWORKS / ".venv" / "bin" / "python"
FORECAST = {"city": "杭州", "sunny": True}
ANSWER = "杭州今天是晴天，适合出门。"


@pytest.fixture
def frameworks(require):
    require(PYTHON.exists(), "the frameworks, which `make frameworks` installs")


def as_a_model_would(body):
    offered = [tool["function"]["name"] for tool in body.get("tools", ())]
    if "weather" in offered and not any(m["role"] == "tool" for m in body["messages"]):
        return Reply(tool_calls=[("weather", {"city": "杭州"})])
    if body.get("tool_choice", "auto") != "auto":
        return Reply(tool_calls=[(next(name for name in offered if name != "weather"), FORECAST)])
    return Reply(json.dumps(FORECAST) if "response_format" in body else ANSWER, chunk_delay=0.02)


async def test_each_framework_works_and_its_spend_shows(frameworks, deployment, simulator):
    deployment.config["scenes"] = YAML().load(*manual.blocks("frameworks", "yaml"))["scenes"]
    (prompt,) = manual.blocks("frameworks", "text")
    deployment.write("prompts/bot/v1.txt", prompt)
    simulator.always(as_a_model_would)
    _, server = await asyncio.gather(deployment.start(), deployment.serve())
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    environment |= {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "token-a"}

    done = await asyncio.to_thread(
        subprocess.run,
        [PYTHON, FRAMEWORKS / "drive.py"],
        input=json.dumps(manual.blocks("frameworks", "python")),
        env=environment,
        capture_output=True,
        text=True,
    )

    assert json.loads(done.stdout or "null") == {
        "recipes": ["city='杭州' sunny=True", ANSWER, "city='杭州' sunny=True"],
        "pydantic on responses": ["杭州", "杭州", ANSWER, ANSWER],
        "agents streamed": [ANSWER] * 3,
        "langchain otherwise": ["杭州"] * 2,
    }, done.stderr
    sent = [request.body["messages"] for request in simulator.requests]
    assert all(messages[0]["content"].startswith(prompt.split("\n")[1]) for messages in sent)
    assert all(message["role"] != "system" for messages in sent for message in messages[1:])
    (continued,) = (messages for messages in sent if messages[-1]["content"] == "第二句")
    assert continued[0]["content"].endswith("Remember me.") and continued[1]["content"] == "第一句"
    assert set(deployment.outcomes()) == {"ok"}
    requests = {"pydantic-run": 2, "pydantic-responses": 2, "agents-streamed": 2, "agents-run": 3}
    for flow, count in (requests | {"langchain-run": 1}).items():
        rows = [row for row in deployment.rows() if row.root_flow == flow]
        costs = json.loads((await deployment.cli("costs", "--flow", flow, "--json")).stdout)
        assert len(rows) == count
        assert Decimal(costs["total"]["cost"]) * 10**9 == sum(row.cost_nanos for row in rows) > 0
