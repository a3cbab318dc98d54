"""Pins and canaries' shares, as the planning of a call and the reports see them."""

import json

import pytest
import sqlalchemy as sa

from scenecall import wire
from scenecall.calls.context import WorkerContext
from scenecall.errors import ConfigError, PromptRefused, ScenePaused, VolatilePrefix
from scenecall.ledger import releases, tables
from scenecall.ledger.controls import Operator
from scenecall.operations import pinning
from scenecall.operations.ledger_view import LedgerView
from scenecall.project import Project, rollout
from scenecall.testing import Reply

OWN_MODEL = """---
model: p/spare
config: {temperature: 0.25}
output: {schema: {city: string}}
---
{{role "system"}}Be polite.{{role "user"}}{{text}} {{region}}
"""
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}]


class Scene:
    """The scene `bot`, whose prompt has the versions v1 to v3."""

    def __init__(self, calls, root):
        self.calls, self.root = calls, root
        for version in ("v1", "v2", "v3"):
            self.write(f"{version}.txt", f"[system]\nBe polite. {version}\n[user]\n{{text}}")
        self.deploy()

    def write(self, name, text):
        (self.root / "prompts/bot").mkdir(exist_ok=True)
        (self.root / "prompts/bot" / name).write_text(text)

    def deploy(self, top=None, **settings):
        path, old = self.root / "scenecall.yaml", self.calls.context
        config = json.loads(path.read_text()) | {"default_routes": ["p/flat"]} | (top or {})
        config["scenes"] = {"bot": {"prompt": "bot", "version": "v2"} | settings}
        path.write_text(json.dumps(config))
        self.project = Project.load(path)
        self.calls.context = WorkerContext(
            self.project, old.database, old.ledger_id, old.transports
        )
        with old.database.transaction() as tx:
            rollout.prepare(tx, self.project)

    def change(self, act, *arguments):
        with self.calls.database.transaction() as tx:
            return act(Operator(tx, "ada", "a drill"), self.project, "bot", *arguments)

    def pin(self, version, variant=None):
        return self.change(pinning.pin, version, variant)

    async def served(self, users=1, **options):
        plans = [await self.calls.plan("bot", user=f"u{n}", **options) for n in range(users)]
        return [plan.prompt_version for plan in plans]

    def status(self):
        with self.calls.database.transaction() as tx:
            view = LedgerView(self.project.config, tx, lambda: self.project)
            return [(c["state"], c["text"]) for c in view.status()["changed_scenes"]]


@pytest.fixture
def bot(calls, tmp_path):
    return Scene(calls, tmp_path)


async def test_a_pin_holds_through_deploys_and_status_says_how_the_config_has_moved(bot):
    bot.pin("v3")
    assert bot.pin("v1") == "pinned scene bot to bot v1"
    for version, state, remark in [
        ("v2", "ok", "by ada on 2026-01-01 at 00:00 UTC (a drill). The config names bot v2."),
        ("v3", "warning", "moved from bot v2 to bot v3, which gets no calls"),
        ("v1", "warning", "The config now names that too"),
    ]:
        bot.deploy(version=version)
        assert await bot.served() == ["v1"]
        [(found, text)] = bot.status()
        assert found == state
        assert remark in text
    bot.deploy(version="v3")
    bot.change(pinning.unpin)
    assert (await bot.served(), bot.status()) == (["v3"], [])
    with pytest.raises(ConfigError, match="not pinned"):
        bot.change(pinning.unpin)


async def test_a_pin_to_latest_does_not_follow_a_later_version(bot):
    bot.pin("latest")
    bot.write("v4.txt", "[user]\n{text}")
    bot.deploy()
    assert await bot.served() == ["v3"]


async def test_a_variant_is_pinned_and_a_call_may_still_name_another(bot):
    for variant in ("short", "long"):
        (bot.root / f"prompts/bot.{variant}.prompt").write_text(variant + " {{text}}")
    bot.deploy()
    bot.pin(None, "short")
    assert (await bot.calls.plan("bot")).variant == "short"
    assert (await bot.calls.plan("bot", variant="long")).variant == "long"


async def test_what_a_worker_would_refuse_is_refused_at_the_command(bot):
    bot.write("rude.txt", "[system]\nBe brief.\n[user]\n{text}")
    bot.write("dated.txt", "[system]\nBe polite. It is {now}.\n[user]\n{text}")
    bot.write("own.prompt", OWN_MODEL)
    bot.project.builder.lock.release(bot.project.prompts.get("bot", "v1"))
    bot.write("v1.txt", "[system]\nBe polite. Edited.\n[user]\n{text}")
    providers = json.loads((bot.root / "scenecall.yaml").read_text())["providers"]
    providers["p"]["filed_models"] = ["flat"]
    bot.deploy({"compliance": ["Be polite."], "providers": providers})
    for version, error, words in [
        (None, ConfigError, "Name the version"),
        ("v9", ConfigError, "no version 'v9'"),
        ("v1", PromptRefused, "has changed since"),
        ("rude", PromptRefused, "compliance"),
        ("dated", VolatilePrefix, "system prefix"),
        ("own", PromptRefused, "none of its routes is filed"),
    ]:
        with pytest.raises(error, match=words):
            bot.pin(version)
    assert (await bot.served(), bot.status()) == (["v2"], [])


async def test_a_version_that_only_the_operator_has_is_refused(bot):
    bot.write("v4.txt", "[user]\n{text}")
    (bot.root / "prompts/bot.short.prompt").write_text("{{text}}")
    bot.project = Project.load(bot.project.path)
    for version, variant in [("v4", None), (None, "short")]:
        with pytest.raises(ConfigError, match="no worker has loaded it"):
            bot.pin(version, variant)
    bot.deploy()
    bot.pin("v4")
    assert await bot.served() == ["v4"]


@pytest.mark.parametrize("fault", ["removed", "edited after release"])
async def test_a_pin_that_a_deploy_breaks_never_gives_way_to_the_config(bot, fault):
    bot.pin("v1")
    if fault == "removed":
        (bot.root / "prompts/bot/v1.txt").unlink()
    else:
        bot.project.builder.lock.release(bot.project.prompts.get("bot", "v1"))
        bot.write("v1.txt", "[user]\nEdited. {text}")
    bot.deploy()
    with pytest.raises(PromptRefused, match="v1") as refusal:
        await bot.served()
    assert "drill" not in str(refusal.value)
    assert bot.status()[0][0] == "failed"
    bot.change(pinning.unpin)
    assert await bot.served() == ["v2"]


async def test_a_core_scene_is_pinned_and_unpinned_only_to_what_is_cleared(bot):
    bot.deploy(version="v1", core=True)
    bot.deploy(version="v2", core=True, canary={"version": "v3", "percent": 0})
    with pytest.raises(PromptRefused, match="no passing evaluation"):
        bot.pin("v3")
    with pytest.raises(PromptRefused, match="no passing evaluation"):
        bot.change(pinning.set_canary_share, 50)
    bot.pin("v1")
    assert await bot.served() == ["v1"]
    with pytest.raises(PromptRefused, match="The pin stays"):
        bot.change(pinning.unpin)

    v3 = rollout.candidate_of(bot.project.scene("bot").canary)
    await bot.calls.database.write(releases.record_evaluation, v3, "run", 1, 1, True)
    with pytest.raises(PromptRefused, match="0 of the 20 canary calls"):
        bot.pin("v3")
    await bot.calls.database.write(releases.promote, v3, "an override")
    bot.pin("v3")
    assert await bot.served() == ["v3"]


async def test_a_share_is_for_its_own_canary_and_a_pin_suspends_it(bot):
    bot.deploy(canary={"version": "v3", "percent": 20})
    before = await bot.served(20)
    bot.change(pinning.set_canary_share, 70)
    after = await bot.served(20)
    assert 0 < before.count("v3") < after.count("v3") < 20
    assert ("v3", "v2") not in zip(before, after, strict=True)

    bot.pin("v1")
    assert await bot.served(5) == ["v1"] * 5
    bot.change(pinning.unpin)
    assert await bot.served(20) == after
    bot.change(pinning.set_canary_share, None)
    assert await bot.served(20) == before

    bot.change(pinning.set_canary_share, 100)
    bot.deploy(canary={"version": "v1", "percent": 0})
    assert await bot.served(5) == ["v2"] * 5
    assert "no longer has that canary" in bot.status()[0][1]
    bot.deploy()
    with pytest.raises(ConfigError, match="no `canary`"):
        bot.change(pinning.set_canary_share, 5)


async def test_a_conversation_stays_on_a_smaller_canary_and_leaves_a_stopped_one(bot):
    bot.deploy(canary={"version": "v3", "percent": 100})
    first = await bot.calls.attempt(await bot.calls.plan("bot"))
    bot.change(pinning.set_canary_share, 1e-9)
    assert await bot.served() == ["v2"]
    assert await bot.served(conversation=first.call_id) == ["v3"]
    bot.change(pinning.set_canary_share, 0)
    assert await bot.served(conversation=first.call_id) == ["v2"]
    bot.pin("v1")
    assert await bot.served(conversation=first.call_id) == ["v1"]


async def test_a_pinned_file_brings_its_model_and_schema_and_its_tool_round_keeps_them(
    bot, simulator
):
    bot.write("own.prompt", OWN_MODEL)
    bot.deploy()
    bot.pin("own")
    notes = await bot.calls.database.read(
        lambda tx: " ".join(pinning.consequences(tx, bot.project, "bot"))
    )
    assert "output schema" in notes
    assert "p/spare" in notes
    simulator.always(Reply(tool_calls=[("look", {})]))
    plan = await bot.calls.plan("bot", {"text": "x", "region": "north"}, tools=TOOLS)
    asking = await bot.calls.attempt(plan)
    assert (plan.routes, plan.temperature) == (["p/spare"], 0.25)
    assert '"city"' in repr(simulator.requests[0].body["messages"])

    bot.change(pinning.unpin)
    result = {"role": "tool", "tool_call_id": asking.tool_calls[0].id, "content": "sunny"}
    plan = await bot.calls.plan("bot", {}, conversation=asking.call_id, messages=[result])
    assert (plan.prompt_version, plan.routes, plan.temperature) == ("own", ["p/spare"], 0.25)


async def test_a_batch_made_for_another_version_stops_and_a_pause_still_holds(bot):
    made_for = bot.project.scene("bot").prompt.content_hash
    line = wire.CallRequest("bot", {"text": "x"}, prompt_hash=made_for)
    bot.pin("v1")
    with pytest.raises(PromptRefused, match="now pinned to bot v1"):
        await bot.calls.plan_request(line)
    await bot.calls.database.write(lambda tx: Operator(tx, "ada", "").pause("bot"))
    with pytest.raises(ScenePaused):
        await bot.served()


async def test_a_pinned_call_runs_as_many_statements_as_any_other(bot):
    async def statements():
        await bot.served()  # The first call after a change finds out about it.
        seen = []

        def note(_connection, _cursor, statement, *_):
            seen.append(statement)

        sa.event.listen(sa.Engine, "before_cursor_execute", note)
        try:
            await bot.served()
        finally:
            sa.event.remove(sa.Engine, "before_cursor_execute", note)
        return seen

    plain = await statements()
    bot.pin("v1")
    assert await statements() == plain
    [reading] = [text for text in plain if tables.pins.name in text]
    assert [text for text in plain if tables.pauses.name in text] == [reading]
