"""Embeddings without Temporal: the config, dividing a list, reading a reply, and one part."""

import base64
import json
import struct
from dataclasses import replace

import pytest

from scenecall import errors, wire
from scenecall.activities.embedding import read_page
from scenecall.calls.chat_request import ChatRequest
from scenecall.content import vectors
from scenecall.contract import embedding, requests
from scenecall.ledger import erasure
from scenecall.ledger import vectors as stored
from scenecall.project import Project, embedding_scenes
from scenecall.providers.embeddings import read_embeddings
from scenecall.providers.faults import Fault
from scenecall.providers.profile import Profile
from scenecall.simulator.embeddings import vector_of
from scenecall.testing import Reply

GLM, QWEN = "glm/embedding-3", "qwen/text-embedding-v4"


def load(tmp_path, scene, models=None, **more):
    config = {
        "budget": {"daily": 1},
        "providers": {
            "glm": {"kind": "glm", "filed_models": ["embedding-3"]},
            "qwen": {"kind": "qwen"},
            "own": {"kind": "openai", "base_url": "http://localhost/v1", "models": models or {}},
        },
        "scenes": {"vectors": scene},
    }
    (tmp_path / "prompts").mkdir(exist_ok=True)
    (tmp_path / "prompts" / "ask.prompt").write_text("{{text}}")
    (tmp_path / "scenecall.yaml").write_text(json.dumps(config | more))
    return Project.load(tmp_path / "scenecall.yaml")


def part(texts, scene="vectors", **options):
    (request,) = embedding.build_groups(scene, texts, options)
    return request


@pytest.mark.parametrize(
    ("scene", "problem"),
    [
        ({"kind": "embedding", "routes": [GLM, QWEN]}, "different models.*same_as"),
        ({"kind": "embedding", "routes": ["glm/glm-5.2"]}, "is a chat model"),
        ({"kind": "embedding", "routes": ["own/unknown"]}, "has no price"),
        ({"kind": "embedding"}, "give it `routes`"),
        ({"kind": "embedding", "routes": [GLM], "prompt": "ask"}, "has no prompt"),
        ({"kind": "embedding", "routes": [GLM], "temperature": 1}, "has no temperature"),
        ({"prompt": "ask", "routes": [GLM]}, "no output price"),
        ({"prompt": "ask", "routes": ["glm/glm-5.2"], "dimensions": 8}, "only a scene of"),
    ],
)
def test_a_config_that_cannot_work_is_refused(tmp_path, scene, problem):
    with pytest.raises(errors.ConfigError, match=problem):
        load(tmp_path, scene)


def test_a_part_fits_every_route_of_one_model(tmp_path, monkeypatch):
    monkeypatch.setenv("LLM_SCENE_OVERRIDES_JSON", '{"vectors": {"dimensions": 512}}')
    own = {"price": {"input": 1}, "batch_size": 40, "same_as": "Embedding-3"}
    project = load(tmp_path, {"kind": "embedding", "routes": [GLM, "own/e3"]}, {"e3": own})
    settings = project.scene("vectors").settings

    assert settings.dimensions == 512 and project.price_warnings == []
    assert embedding_scenes.part_starts(project.config, settings, ["x"] * 81) == [0, 40, 80]
    assert embedding_scenes.part_starts(project.config, settings, ["x" * 100_000] * 3) == [0, 2]


def test_a_ledger_that_may_not_store_refuses_the_scene(tmp_path):
    scene = {"kind": "embedding", "routes": [GLM]}
    project = load(tmp_path, scene, privacy={"store_messages": False})
    assert "needs privacy.store_messages" in str(project.scene("vectors").refusal("strict"))


@pytest.mark.parametrize(
    ("texts", "options", "problem"),
    [
        ([], {}, "there are 0"),
        (["x"] * 8193, {}, "takes 1 to 8,192"),
        (["x" * 10_000] * 1601, {}, "over 16,000,000 bytes"),
        (["x", ""], {}, r"texts\.1: .* is empty"),
        (["x", None], {}, r"texts\.1: .* is NoneType"),
        ({"text": "x"}, {}, "not dict"),
        (["x"], {"dimensions": 0}, "dimensions"),
    ],
    ids=range(7),
)
def test_a_bad_list_is_refused(texts, options, problem):
    with pytest.raises(errors.InvalidInput, match=problem):
        embedding.build_groups("vectors", texts, options)


def test_a_large_list_becomes_requests_that_fit_with_keys_of_their_own():
    texts = [f"{n}{'文' * 300}" for n in range(2048)]
    groups = embedding.build_groups("vectors", texts, {"key": "k"})

    assert [text for group in groups for text in group.texts] == texts
    assert len({group.key for group in groups}) == len(groups) == 4
    other = embedding.build_groups("vectors", [*texts[:-1], "other"], {"key": "k"})
    assert groups[0].key == other[0].key == "k"
    assert requests.fingerprint(groups[0]) != requests.fingerprint(other[0])


def reply_to(*items, usage=None):
    body = json.dumps({"data": items, "usage": usage or {"total_tokens": 7}}).encode()
    return read_embeddings(2, Profile(), 200, {}, body)


def test_vectors_are_put_in_order_as_floats_or_base64():
    encoded = base64.b64encode(struct.pack("<2f", 1, 2)).decode()
    reply = reply_to({"index": 1, "embedding": [3, 4.5]}, {"index": 0, "embedding": encoded})
    assert vectors.unpack(reply.vectors) == [1, 2, 3, 4.5]
    assert reply.usage.input_tokens == 7


@pytest.mark.parametrize(
    ("second", "problem"),
    [
        (None, "1 vectors for 2 texts"),
        ({"index": 0, "embedding": [1, 2]}, "each text once"),
        ({"index": "1", "embedding": [1, 2]}, "each text once"),
        ({"index": 1, "embedding": [1]}, "differ in length"),
        ({"index": 1, "embedding": [1, float("nan")]}, "not finite"),
        ({"index": 1, "embedding": [1, 1e300]}, "32-bit"),
        ({"index": 1, "embedding": [1, None]}, "32-bit"),
        ({"index": 1, "embedding": [[1, 2]]}, "32-bit"),
        ({"index": 1, "embedding": "甲"}, "32-bit"),
    ],
)
def test_unsound_vectors_are_a_fault_that_is_still_billed(second, problem):
    reply = reply_to({"index": 0, "embedding": [1, 2]}, *filter(None, [second]))
    assert reply.fault is Fault.GARBLED and problem in reply.detail
    assert reply.usage.input_tokens == 7 and not reply.vectors


async def test_a_part_is_held_paid_once_paged_and_erased(calls, simulator, monkeypatch):
    calls.configure(provider={"base_url": simulator.url("openai")})
    plan = await calls.plan_request(part(["甲", "乙"], dimensions=3, user="u"))
    answer = await calls.attempt(plan)
    assert await calls.attempt(plan, activity_attempt=2) == answer
    (row,), (sent,) = await calls.rows(plan), simulator.requests

    assert sent.body == {"model": "flat", "input": ["甲", "乙"], "dimensions": 3}
    assert 0 < row.cost_nanos <= row.hold_nanos == row.hold_tokens * 2000
    kept = await calls.database.read(stored.of_call, plan.call_id)
    assert vectors.unpack(kept.packed) == vector_of("甲", 3) + vector_of("乙", 3)
    monkeypatch.setattr(wire, "MAX_PAGE_BYTES", 20)
    page = await calls.database.read(read_page, wire.VectorCursor([plan.call_id] * 2, 12))
    assert base64.b64decode(page.base64) == kept.packed[12:] + kept.packed[:8]
    assert (page.calls_done, page.skipped_bytes) == (1, 8)

    with pytest.raises(errors.InvalidInput, match="no conversation"):
        await calls.plan(conversation=plan.call_id)
    await calls.database.write(erasure.erase_user, "u", None)
    with pytest.raises(errors.AnswerErased):
        await calls.database.read(stored.of_call, plan.call_id)


async def test_ignored_dimensions_are_paid_for_once_and_no_success(calls, simulator):
    calls.configure(provider={"base_url": simulator.url("openai")})
    body = {"data": [{"index": 0, "embedding": [1, 2]}], "usage": {"prompt_tokens": 1}}
    simulator.always(Reply(body=body), "openai")
    plan = await calls.plan_request(part("x", dimensions=3))
    with pytest.raises(errors.InvalidOutput, match="ignored dimensions 3"):
        await calls.retry(plan)
    assert plan.reasks == 0 and [row.cost_nanos for row in await calls.rows(plan)] == [2000]


async def test_neither_kind_passes_for_the_other(calls):
    with pytest.raises(errors.InvalidInput, match="cannot chat"):
        await calls.plan("vectors")
    with pytest.raises(errors.InvalidInput, match="kind: embedding"):
        await calls.plan_request(part("x", scene="ask"))
    with pytest.raises(errors.InvalidInput, match="model: an embedding call cannot"):
        await calls.plan_request(replace(part("x"), model="p/spare"))
    # Release 0.1.0 sends every plan as a chat, and has this same check before it does.
    as_chat = ChatRequest(wire.RouteRequest(await calls.plan_request(part("x")), 0, 0))
    with pytest.raises(errors.Unavailable, match="lacks the schema"):
        await calls.database.read(as_chat.load)


def test_parts_from_two_models_are_never_joined():
    first = wire.Answer("a", "", "glm", "m", wire.EMBEDDING, "m", 1, 5, "CNY", dimensions=8)
    for other in (replace(first, prompt_version="n"), replace(first, dimensions=4)):
        with pytest.raises(errors.InvalidOutput, match="do not compare"):
            embedding.combine([first, other])
