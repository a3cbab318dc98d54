"""Opt-in: a real model behind a server that is not ours. See docs/development.md."""

import os

import pytest

import scenecall
from tests.deployment import CITY

LOCAL_URL = os.environ.get("SCENECALL_TEST_MODEL_URL")
LOCAL_MODEL = os.environ.get("SCENECALL_TEST_MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")
EMBEDDING_URL = os.environ.get("SCENECALL_TEST_EMBEDDING_URL")
EMBEDDING_MODEL = os.environ.get("SCENECALL_TEST_EMBEDDING_MODEL", "all-MiniLM-L6-v2")
DEEPSEEK_KEY = os.environ.get("SCENECALL_TEST_DEEPSEEK_KEY")

QUESTION = {"text": "What is the capital of France?"}


@pytest.fixture
def no_certificates():
    """Real providers need them, so this overrides the fixture that hides them."""


async def check_rows(deployment):
    print((await deployment.cli("calls")).stdout)
    for row in deployment.rows():
        assert row.input_tokens > 0 and not row.cost_estimated
        assert 0 < row.cost_nanos <= row.hold_nanos


@pytest.mark.skipif(not LOCAL_URL, reason="SCENECALL_TEST_MODEL_URL is not set")
async def test_a_local_model(deployment):
    price = {"input": 2, "output": 8}
    deployment.provider("other", base_url=LOCAL_URL, models={LOCAL_MODEL: {"price": price}})
    deployment.write("prompts/ask/v1.txt", "[system]\nAnswer briefly.\n[user]\n{text}")
    deployment.scene(routes=[f"other/{LOCAL_MODEL}"], max_output_tokens=200)
    scenes = await deployment.start()

    assert "Paris" in (await scenes.call("ask", QUESTION)).text
    try:
        assert "city" in (await scenes.call("ask", QUESTION, output_schema=CITY)).output
    except scenecall.RoutesExhausted as error:  # A small model may never keep to the schema.
        (cause,) = error.causes.values()
        assert isinstance(cause, scenecall.InvalidOutput | scenecall.OutputTruncated)
    await check_rows(deployment)


@pytest.mark.skipif(not EMBEDDING_URL, reason="SCENECALL_TEST_EMBEDDING_URL is not set")
async def test_a_local_embedding_model(deployment):
    model = {"price": {"input": 0.5}, "batch_size": 4}
    deployment.provider("other", base_url=EMBEDDING_URL, models={EMBEDDING_MODEL: model})
    scene = {"kind": "embedding", "routes": [f"other/{EMBEDDING_MODEL}"]}
    deployment.config["scenes"]["vectors"] = scene
    scenes = await deployment.start()

    texts = [f"Invoice {n} is overdue." for n in range(10)]
    texts[6] = "A kitten is asleep on the sofa."
    found = await scenes.embed("vectors", texts)
    (query,) = (await scenes.embed("vectors", "Where is the cat?")).vectors
    scores = [sum(a * b for a, b in zip(query, v, strict=True)) for v in found.vectors]
    assert len(found.call_ids) == 3 and scores.index(max(scores)) == 6
    try:
        assert len((await scenes.embed("vectors", "tea", dimensions=64)).vectors[0]) == 64
    except scenecall.RoutesExhausted as error:  # Not every server can shorten a vector.
        assert "dimensions" in str(error)
        print(error)
    await check_rows(deployment)


@pytest.mark.skipif(not DEEPSEEK_KEY, reason="SCENECALL_TEST_DEEPSEEK_KEY is not set")
async def test_live_deepseek(deployment, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", DEEPSEEK_KEY)
    deployment.provider("deepseek", base_url=None)
    deployment.config["budget"]["daily"] = 0.1
    scenes = await deployment.start()

    assert (await scenes.call("ask", QUESTION)).text
    assert (await scenes.call("ask", QUESTION, output_schema=CITY)).output["city"]
    await check_rows(deployment)
