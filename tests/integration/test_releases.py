import asyncio
import json
from xml.etree import ElementTree

import pytest

from scenecall import PromptRefused
from scenecall.ledger import tables
from scenecall.testing import Reply
from tests.deployment import PROMPT
from tests.postgres import on_both_databases_slowly

GOLDEN = [
    {"name": "capital", "input": {"text": "France"}, "expect": {"contains": "Paris"}},
    {"input": {"text": "France"}, "expect": {"regex": "^[A-Z]", "not_contains": ["Berlin"]}},
]


def model(body):
    """Its answer depends on the prompt, as a real one's would."""
    return Reply("Lyon" if "Guess" in body["messages"][0]["content"] else "Paris")


@pytest.fixture
def core(deployment, simulator):
    simulator.always(model)
    deployment.scene(core=True, min_canary_calls=3)
    deployment.write("golden/ask.jsonl", "\n".join(map(json.dumps, GOLDEN)))
    return deployment


async def served(deployment, users=("someone",)):
    """Start a worker on the config as it is now, and say which version each user gets."""
    async with await deployment.worker():
        scenes = await deployment.connect()
        calls = (scenes.call("ask", {"text": "France"}, user=user) for user in users)
        return [result.prompt_version for result in await asyncio.gather(*calls)]


@on_both_databases_slowly
@pytest.mark.long
async def test_from_a_new_version_through_evaluation_and_canary_to_promotion(core, monkeypatch):
    settings = core.config["scenes"]["ask"]
    users = [f"user-{n}" for n in range(60)]
    assert (await core.cli("prompts", "release", "ask", "v1")).returncode == 0
    assert await served(core) == ["v1"]

    await core.cli("prompts", "new", "ask")
    core.write("prompts/ask/v2.txt", PROMPT.replace("[user]", "Guess.\n[user]"))
    failed = await core.cli("eval", "ask", "--version", "v2", "--json", "--junit", "out.xml")
    report = json.loads(failed.stdout)
    assert (failed.returncode, report["regressed"]) == (1, ["capital"])
    assert (report["current"]["pass_rate"], report["candidate"]["pass_rate"]) == (1, 0.5)
    assert ElementTree.parse(core.root / "out.xml").find("testsuite").get("failures") == "1"

    settings["canary"] = {"version": "v2", "percent": 100}
    assert await served(core) == ["v1"]
    assert "no passing evaluation" in (await core.cli("prompts", "compare", "ask")).stdout

    core.write("prompts/ask/v2.txt", PROMPT.replace("[user]", "Be right.\n[user]"))
    assert (await core.cli("eval", "ask", "--version", "v2")).returncode == 0
    with monkeypatch.context() as patch:
        patch.setenv("LLM_SCENE_OVERRIDES_JSON", '{"ask": {"version": "v2", "canary": null}}')
        with pytest.raises(PromptRefused, match="0 of the 3 canary calls"):
            await served(core)

    settings["canary"]["percent"] = 10
    versions = await served(core, users)
    assert 3 <= versions.count("v2") <= 12
    assert await served(core, users[:20]) == versions[:20]
    compared = json.loads((await core.cli("prompts", "compare", "ask", "--json")).stdout)
    canary_calls = versions.count("v2") + versions[:20].count("v2")
    assert [(v["version"], v["track"], v["calls"]) for v in compared["versions"]] == [
        ("v1", "current", 82 - canary_calls),
        ("v2", "canary", canary_calls),
    ]

    settings |= {"version": "v2", "canary": None}
    assert await served(core) == ["v2"]
    core.write("prompts/ask/v2.txt", PROMPT.replace("[user]", "Be very right.\n[user]"))
    with pytest.raises(PromptRefused, match="no passing evaluation"):
        await served(core)
    settings["version"] = "v1"
    assert await served(core) == ["v1"]

    evaluations = [row for row in core.rows() if row.track == "evaluation"]
    assert len(evaluations) == 8
    assert all("evaluation" in row.tags for row in evaluations)
    core.assert_ledger_balances()


async def test_an_override_is_refused_on_a_new_ledger_and_a_promotion_is_recorded(
    core, monkeypatch
):
    core.write("prompts/ask/v2.txt", PROMPT + "More.")
    monkeypatch.setenv("LLM_SCENE_OVERRIDES_JSON", '{"ask": {"version": "v2"}}')
    with pytest.raises(PromptRefused):
        await served(core)

    promote = ("prompts", "promote", "ask", "--version", "v2", "--reason", "an urgent fix")
    assert (await core.cli(*promote)).returncode == 1
    assert (await core.cli("eval", "ask")).returncode == 0
    assert (await core.cli(*promote)).returncode == 0
    assert await served(core) == ["v2"]
    assert any("an urgent fix" in row.grounds for row in core.select(tables.promotions))


async def test_a_worker_refuses_a_released_version_that_was_edited(deployment, simulator):
    await deployment.cli("prompts", "release", "ask", "v1")
    deployment.write("prompts/ask/v1.txt", PROMPT + "More.")
    with pytest.raises(PromptRefused, match="has changed"):
        await served(deployment)
    assert simulator.requests == []


async def test_every_kind_of_check_can_pass_and_can_fail(deployment, simulator):
    simulator.always(Reply('```json\n{"a": [{"b": 1}], "ok": true}\n```'))
    deployment.write("checks.py", "def long(input, result): return len(result.text) > input['n']")
    checks = [
        ({"fields": {"a.0.b": 1}}, {"fields": {"ok": 1}}),
        ({"schema": {"required": ["a"]}}, {"schema": {"required": ["z"]}}),
        ({"regex": ['"b": \\d']}, {"regex": "^x"}),
        ({"not_contains": "z"}, {"not_contains": "ok"}),
    ]
    cases = [{"input": {"text": "x"}, "expect": expect} for pair in checks for expect in pair]
    cases += [
        {"input": {"text": "x", "n": n}, "expect": {"python": "checks:long"}} for n in (1, 99)
    ]
    deployment.write("golden/ask.jsonl", "\n".join(map(json.dumps, cases)))
    deployment.scene(min_pass_rate=0.5)

    done = await deployment.cli("eval", "ask", "--json")
    results = json.loads(done.stdout)["candidate"]["cases"]
    assert [bool(result["failures"]) for result in results] == [False, True] * 5
    assert done.returncode == 0


async def test_an_evaluation_stops_at_the_budget_even_for_a_critical_scene(core, simulator):
    core.scene(critical=True)
    core.config["budget"]["daily"] = 0
    done = await core.cli("eval", "ask")
    assert (done.returncode, "Not recorded" in done.stdout) == (1, True)
    assert (simulator.requests, core.select(tables.evaluations)) == ([], [])


async def test_costs_show_cache_misses_and_status_flags_a_collapse(deployment):
    deployment.scene(routes=["other/flat"])
    users = [str(n) for n in range(20)]
    await served(deployment, users)
    assert "collapsed" not in (await deployment.cli("status")).stdout

    deployment.write("prompts/ask/v2.txt", "[user]\n{text}")  # Too short to be cached.
    deployment.scene(routes=["other/flat"], version="v2")
    await served(deployment, users)
    assert "collapsed for ask v2" in (await deployment.cli("status")).stdout

    cache = json.loads((await deployment.cli("costs", "--json")).stdout)["cache"]
    old, new = sorted(cache, key=lambda group: group["version"])
    assert (old["cache_hit_ratio"] > 0.5, new["cache_hit_ratio"]) == (True, 0)
    assert new["miss_nanos"] == new["input_tokens"] * (2000 - 40)
