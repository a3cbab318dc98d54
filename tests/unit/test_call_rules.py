"""A call's rules, on a real ledger and over real HTTP, with no Temporal."""

import contextlib
import json
import subprocess
import sys
from dataclasses import dataclass, fields, replace

import pytest

from scenecall import errors, wire
from scenecall.calls import closing
from scenecall.calls.attempt import Attempt, RetryLater
from scenecall.calls.context import WorkerContext
from scenecall.calls.paid_request import Judgement
from scenecall.calls.planning import Planner
from scenecall.calls.request_kinds import paid_request_for
from scenecall.contract.options import CallOptions, build_request
from scenecall.helpers.money import from_nanos
from scenecall.ledger import attempts, breaker, schema
from scenecall.ledger.database import Database
from scenecall.project import Project
from scenecall.providers.replies import WholeBodyReader, read_reply
from scenecall.providers.transport import Transport
from scenecall.providers.usage import Usage
from scenecall.testing import Reply, failure

CITY = {"type": "object", "required": ["city"]}


@dataclass
class Calls:
    context: WorkerContext
    started: int = 0

    async def plan(self, **options):
        self.started += 1
        call = wire.StartedCall(
            build_request("ask", {"text": "x"}, None, options), f"call-{self.started}", 0
        )
        planner = Planner(self.context, call, call.call_id, "run")
        return await planner.plan(self.context.project.scene("ask"))

    async def attempt(self, plan, reask=0, request=None):
        asked = wire.RouteRequest(plan, 0, reask)
        request = request or paid_request_for(asked)
        return await Attempt(self.context, asked, request, seconds_to_deadline=60).run()

    async def rows(self, plan):
        return await self.context.database.read(attempts.of_call, plan.call_id)


@pytest.fixture
async def calls(tmp_path, simulator):
    price = {"input": 2, "cached_input": 0.04, "output": 8}
    provider = {"kind": "openai", "base_url": simulator.url(), "models": {"flat": {"price": price}}}
    config = {
        "budget": {"daily": 1},
        "providers": {"p": provider},
        "scenes": {"ask": {"prompt": "ask", "routes": ["p/flat"], "attempts_per_route": 2}},
    }
    (tmp_path / "scenecall.yaml").write_text(json.dumps(config))
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts" / "ask.prompt").write_text("{{text}}")
    project = Project.load(tmp_path / "scenecall.yaml")
    transport = Transport(project.config.providers["p"])
    with contextlib.closing(Database(f"sqlite:///{tmp_path / 'ledger.db'}")) as database:
        ledger_id = schema.prepare(database, "CNY")
        yield Calls(WorkerContext(project, database, ledger_id, {"p": transport}))
    await transport.close()


def test_the_rules_load_without_temporal():
    code = "import sys, scenecall.calls.attempt, scenecall.calls.planning; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert "sqlalchemy" in loaded and "temporalio" not in loaded


async def test_an_answer_is_priced_and_never_bought_again(calls, simulator):
    simulator.script(Reply("Paris"))
    plan = await calls.plan()

    first, again = await calls.attempt(plan), await calls.attempt(plan)

    assert first == again and (first.text, len(simulator.requests)) == ("Paris", 1)
    assert from_nanos(first.cost_nanos) == simulator.bill > 0


async def test_a_fault_is_retried_until_the_routes_tries_are_used(calls, simulator):
    simulator.always(failure("server_error"))
    plan = await calls.plan()

    with pytest.raises(RetryLater):
        await calls.attempt(plan)
    with pytest.raises(errors.ProviderError, match="after 2 tries"):
        await calls.attempt(plan)


async def test_a_re_ask_quotes_the_invalid_answer(calls, simulator):
    simulator.script(Reply("{}"), Reply('{"city": "Paris"}'))
    plan = await calls.plan(output_schema=CITY)

    with pytest.raises(errors.InvalidOutput):
        await calls.attempt(plan)
    answer = await calls.attempt(plan, reask=1)

    assert answer.attempts == 2
    assert simulator.requests[1].body["messages"][-2] == {"role": "assistant", "content": "{}"}


async def test_a_closed_call_sends_nothing(calls, simulator):
    plan = await calls.plan()
    await calls.context.database.write(closing.close_call, plan.call_id, "CallCancelled")

    with pytest.raises(errors.CallCancelled):
        await calls.attempt(plan)
    assert simulator.requests == []


async def test_a_key_shares_its_answer_with_an_equal_request_only(calls):
    answer = await calls.attempt(await calls.plan(key="k"))

    assert (await calls.plan(key="k", tags={"a": "b"}, stream=True)).earlier_answer == answer
    with pytest.raises(errors.IdempotencyConflict):
        await calls.plan(key="k", user="another")


def test_every_option_for_callers_is_a_field_on_the_wire():
    on_the_wire = {field.name.removesuffix("_seconds") for field in fields(wire.CallRequest)}

    assert CallOptions.__annotations__.keys() <= on_the_wire


class Score:
    """A kind of paid request that is no chat. The simulator answers on this path alone."""

    operation, path = "score", "/chat/completions"

    def __init__(self, most_tokens=1000):
        self._most_tokens = most_tokens

    def load(self, tx):
        pass

    def worst_case(self, route):
        return Usage(self._most_tokens, 0, 0)

    def body(self, route):
        return {"model": route.model, "messages": []}

    def reader(self, route, on_text):
        def with_score(profile, reply, data):
            return replace(reply, text=str(data["score"]), usage=Usage(data["tokens"], 0, 0))

        return WholeBodyReader(route.profile, lambda *response: read_reply(*response, with_score))

    async def judge(self, reply):
        return Judgement(reply, attempts.Exchange(reply.text))


async def test_another_kind_of_request_is_held_and_priced(calls, simulator):
    simulator.script(Reply(body={"score": 0.5, "tokens": 300}))
    plan = await calls.plan()

    answer = await calls.attempt(plan, request=Score())

    (row,) = await calls.rows(plan)
    assert (answer.text, row.hold_nanos, row.cost_nanos) == ("0.5", 2_000_000, 600_000)


async def test_another_kind_of_request_meets_the_budget_and_the_breaker(calls, simulator):
    with pytest.raises(errors.BudgetExceeded):
        await calls.attempt(await calls.plan(), request=Score(most_tokens=1_000_000))

    simulator.script(failure("no_balance"))
    with pytest.raises(errors.ProviderError):
        await calls.attempt(await calls.plan(), request=Score())
    assert "no balance" in (await calls.context.database.read(breaker.read, "p")).reason
