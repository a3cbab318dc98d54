"""`doctor --live`, against routes that each differ from their config in one way."""

import asyncio
import contextlib
import json
import re
from decimal import Decimal

import pytest
import sqlalchemy as sa

from scenecall.helpers.money import from_nanos
from scenecall.ledger import breaker, tables
from scenecall.ledger.controls import Operator
from scenecall.ledger.database import Database
from scenecall.operations.live_check.running import run_live_checks
from scenecall.project import Project
from scenecall.providers import replies
from scenecall.providers.faults import Fault
from scenecall.providers.transport import Transport
from scenecall.runtime.home import Home
from scenecall.simulator.script import Reply, error_reply, failure
from tests.calls import PRICE
from tests.deployment import empty_ledger, eventually


class Doctor:
    """A project with one route, and no scene or prompt."""

    def __init__(self, root, database, simulator):
        self._path, self.database, self._simulator = root / "live.yaml", database, simulator
        self.provider = {"kind": "openai", "base_url": simulator.url("openai")}
        self.provider["breaker"] = {"failures": 1}
        self.model = {"price": PRICE}
        self.config = {"budget": {"daily": 1}}

    async def run(self):
        providers = {"p": self.provider | {"models": {"flat": self.model}}}
        self._path.write_text(json.dumps(self.config | {"providers": providers}))
        self.checks = []
        async for check in run_live_checks(Project.load(self._path), Home(self._path)):
            if bound := re.search(r"at most (\S+)", check.detail):
                self.bound = Decimal(bound[1])
                assert self._simulator.requests == []
            self.checks.append(check)
        return [f"{c.state} {c.name}: {c.detail}" for c in self.checks if c.state != "ok"]

    def select(self, table):
        with self.database.transaction(writing=False) as tx:
            return tx.execute(sa.select(table)).all()

    @property
    def spent(self):
        return from_nanos(sum(row.cost_nanos for row in self.select(tables.attempts)))


@pytest.fixture
def doctor(tmp_path, simulator, monkeypatch):
    (ledger := tmp_path / "ledger.db").write_bytes(empty_ledger())
    monkeypatch.setenv("SCENECALL_DATABASE_URL", url := f"sqlite:///{ledger}")
    with contextlib.closing(Database(url)) as database:
        yield Doctor(tmp_path, database, simulator)


def when(applies, reply):
    return lambda body: reply if applies in json.dumps(body) else Reply()


def used(output_tokens, input_tokens=20, **more):
    return {"prompt_tokens": input_tokens, "completion_tokens": output_tokens, **more}


@pytest.mark.parametrize("served", ["flat-2026-01-31", "Maker/Flat@main"])
async def test_a_sound_route_passes_and_its_requests_are_rows(doctor, simulator, served):
    simulator.always(Reply(served_model=served), "openai")
    doctor.config["privacy"] = {"store_messages": False}
    assert await doctor.run() == []

    tried = [check.name for check in doctor.checks if check.route == "p/flat"]
    assert tried == ["plain", "streamed", "structured", "tools", "tools", "cap", "cache"]
    assert len(doctor.select(tables.attempts)) == len(simulator.requests) == 8
    assert 0 < simulator.bill == doctor.spent < doctor.bound


REFUSED = error_reply(500, "x", "not supported")
THOUGHT = used(9, completion_tokens_details={"reasoning_tokens": 5})
QUIRKS = {
    r"failed plain: .*key was rejected.*api_key_env": failure("bad_key", "openai"),
    r"failed plain: .*the model's name 'flat'": error_reply(404, "x", "No such model"),
    r"failed plain: .*max_tokens_field to max_completion_tokens": error_reply(
        400, "x", "Unsupported parameter: 'max_tokens'"
    ),
    r"warning model: .*'other', not 'flat'": when("Reply with", Reply(served_model="other")),
    r"warning usage: .*streamed": when('"stream"', Reply(usage={})),
    r"failed streamed: ": when('"stream"', REFUSED),
    r"failed thinking: .*flat.always_thinks": when("Count", Reply("1", usage=THOUGHT)),
    r"failed cap: .*300 tokens.*max_tokens_field": when("Count", Reply(usage=used(300))),
    r"failed structured: .*refused.*p.response_format": when("response_format", REFUSED),
    r"warning structured: .*ignored.*p.response_format": when("response_format", Reply("Paris")),
    r"warning tools: .*unsupported": when('"tools"', REFUSED),
    r"warning tools: it called no tool": when('"tools"', Reply("Sunny")),
    r"failed tools: .*refuses their results": when("tool_call_id", REFUSED),
    r"warning cache: no cache hits": when("Shelf", Reply(usage=used(1, 1200))),
}


@pytest.mark.parametrize("finding", QUIRKS)
async def test_each_difference_is_reported_once_with_its_setting(doctor, simulator, finding):
    simulator.always(QUIRKS[finding], "openai")
    (found,) = await doctor.run()

    assert re.match(finding, found, re.DOTALL), found
    assert len(simulator.requests) <= (1 if "plain" in finding else 8)
    assert doctor.spent <= doctor.bound
    assert not any(row.failures or row.open_until for row in doctor.select(tables.breakers))


async def test_the_bound_holds_when_every_request_costs_its_hold(doctor, simulator):
    doctor.model["always_thinks"] = True
    simulator.always(Reply(usage={}), "openai")
    found = await doctor.run()

    assert [line.split(":")[0] for line in found] == [*["warning usage"] * 2, "warning cache"]
    assert len(simulator.requests) == 8
    assert doctor.bound / 2 < doctor.spent <= doctor.bound
    assert doctor.select(tables.alerts) == []


async def test_a_route_that_bills_past_its_hold_is_sent_no_more(doctor, simulator):
    simulator.always(Reply(usage=used(2, 5000)), "openai")
    (found,) = await doctor.run()
    assert re.match(r"failed hold: .*passed its hold.*5,000 input tokens", found, re.DOTALL)
    assert len(simulator.requests) == 1


async def test_a_slow_server_is_not_asked_for_its_cache_twice(doctor, simulator, monkeypatch):
    send = Transport.send

    async def time_out_when_long(self, path, body, *more):
        if "Shelf" in json.dumps(body):
            return replies.Reply(Fault.TIMEOUT)
        return await send(self, path, body, *more)

    monkeypatch.setattr(Transport, "send", time_out_when_long)
    (found,) = await doctor.run()
    assert found.startswith("warning cache: no reply in time")
    assert len(doctor.select(tables.attempts)) == 7


async def test_each_key_of_a_pool_is_tried(doctor, simulator, monkeypatch):
    doctor.provider["api_key_env"] = ["KEY_A", "KEY_B"]
    for name in doctor.provider["api_key_env"]:
        monkeypatch.setenv(name, f"sk-{name}-secret")
    simulator.script(Reply(), error_reply(401, "x", "Bad sk-KEY_B-secret"), kind="openai")
    (found,) = await doctor.run()
    assert "Check the key in KEY_B" in found
    assert "secret" not in found


async def test_a_dummy_key_does_not_garble_the_servers_words(doctor, simulator, monkeypatch):
    doctor.provider["api_key_env"] = "KEY_A"
    monkeypatch.setenv("KEY_A", "x")
    simulator.script(error_reply(400, "bad", "Key x may not set max_tokens"), kind="openai")
    assert "Key [API key] may not set max_tokens" in (await doctor.run())[0]


@pytest.mark.parametrize("obstacle", ["budget", "breaker", "filed", "KEY_A"])
async def test_nothing_is_sent_that_a_call_could_not_send(doctor, simulator, obstacle):
    if obstacle == "budget":
        doctor.config["budget"]["daily"] = 0
    elif obstacle == "breaker":
        with doctor.database.transaction() as tx:
            Operator(tx, "me", "").open_breaker("p")
    else:
        doctor.provider |= {"filed_models": []} if obstacle == "filed" else {"api_key_env": "KEY_A"}

    assert (await doctor.run())[-1].startswith("failed")
    assert any(obstacle in check.detail for check in doctor.checks)
    assert simulator.requests == []
    with doctor.database.transaction() as tx:
        assert (breaker.read(tx, "p").open_until is not None) == (obstacle == "breaker")


async def test_an_interrupted_check_leaves_no_hold(doctor, simulator):
    simulator.always(Reply(delay=30), "openai")
    running = asyncio.create_task(doctor.run())
    await eventually(lambda: simulator.requests)
    running.cancel()
    await asyncio.wait([running])

    assert [row.outcome for row in doctor.select(tables.attempts)] == ["cancelled"]
    assert not any(row.held_nanos for row in doctor.select(tables.budgets))
