import asyncio
import json
import warnings
from dataclasses import replace
from decimal import Decimal

import pytest
from temporalio.api.common.v1 import Payload
from temporalio.client import Client, WorkflowFailureError
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.converter import PayloadCodec
from temporalio.exceptions import CancelledError
from temporalio.worker import ActivityInboundInterceptor, Interceptor, Replayer, Worker

import scenecall
from scenecall.project import Project
from scenecall.testing import Reply, failure
from tests.deployment import DEEPSEEK, FLAT, eventually
from tests.flows import Ask, Careful, FanOut, Nested, Runaway
from tests.postgres import on_both_databases_slowly

FLOWS = [FanOut, Careful, Runaway, Nested]


async def test_calls_fan_out_as_children_and_rows_carry_the_root_flow(deployment, simulator):
    simulator.always(lambda body: Reply(body["messages"][-1]["content"].upper()))
    scenes = await deployment.start(workflows=FLOWS)
    flow = await deployment.run_flow(scenes, FanOut, [Ask(text=t) for t in "abc"])
    assert await flow.result() == ["A", "B", "C"]
    outer = await deployment.run_flow(scenes, Nested)
    await outer.result()

    *first, last = deployment.rows()
    assert {(row.parent_flow, row.root_flow) for row in first} == {(flow.id, flow.id)}
    assert (last.parent_flow[:6], last.root_flow) == ("inner-", outer.id)
    report = json.loads((await deployment.cli("costs", "--flow", flow.id, "--json")).stdout)
    assert report["total"]["cost_nanos"] == sum(row.cost_nanos for row in first)


async def test_errors_keep_their_class_and_an_uncaught_one_fails_the_flow(deployment, simulator):
    simulator.always(failure("server_error"))
    simulator.always(failure("server_error", "openai"), "openai")
    deployment.scene(routes=[DEEPSEEK, FLAT], attempts_per_route=2)
    scenes = await deployment.start(workflows=FLOWS)

    careful = await deployment.run_flow(scenes, Careful, Ask())
    assert await careful.result() == ["ProviderError", "ProviderError"]
    assert len(simulator.requests) == len(deployment.rows()) == 4

    with pytest.raises(WorkflowFailureError) as failed:
        await (await deployment.run_flow(scenes, FanOut, [Ask("absent")])).result()
    assert failed.value.cause.type == "UnknownScene"


async def test_cancelling_a_flow_cancels_its_calls(deployment, simulator):
    simulator.always(Reply(delay=60))
    scenes = await deployment.start(workflows=FLOWS)
    flow = await deployment.run_flow(scenes, FanOut, [Ask(), Ask()])
    await eventually(lambda: len(simulator.requests) == 2)
    await flow.cancel()

    with pytest.raises(WorkflowFailureError) as failed:
        await flow.result()
    assert isinstance(failed.value.cause, CancelledError)
    await eventually(lambda: all(request.abandoned for request in simulator.requests))
    assert deployment.outcomes() == ["cancelled"] * 2


@on_both_databases_slowly
async def test_a_flows_budget_stops_a_runaway_loop_even_in_a_critical_scene(deployment, simulator):
    simulator.always(Reply("word " * 100))
    deployment.scene(routes=[FLAT], critical=True, max_output_tokens=200)
    simulator.always(Reply("word " * 100), "openai")
    scenes = await deployment.start(workflows=FLOWS)
    spent = await (await deployment.run_flow(scenes, Runaway, "0.02")).result()

    assert Decimal("0.016") <= Decimal(spent) == simulator.bill <= Decimal("0.02")
    assert await scenes.call("ask", {"text": "outside the flow"})
    deployment.assert_ledger_balances()


@on_both_databases_slowly
async def test_each_tenant_and_each_flow_has_the_configs_budget(deployment, simulator):
    simulator.always(Reply("word " * 100, delay=0.1), "openai")
    deployment.scene(routes=[FLAT], max_output_tokens=200)
    deployment.config["budget"] |= {"per_tenant_daily": 0.01, "tenants": {"big": 1}, "per_flow": 0}
    scenes = await deployment.start()

    async def burst(**options):
        calls = (scenes.call("ask", {"text": "x"}, **options) for _ in range(12))
        return await asyncio.gather(*calls, return_exceptions=True)

    small, big = await asyncio.gather(burst(tenant="small"), burst(tenant="big"))
    assert "tenant 'small'" in str(next(r for r in small if isinstance(r, Exception)))
    assert Decimal("0.007") < sum(r.cost for r in small) <= Decimal("0.01")
    assert not any(isinstance(result, Exception) for result in big)
    with pytest.raises(scenecall.BudgetExceeded, match="flow 'f'"):
        await scenes.call("ask", {"text": "x"}, flow="f", flow_budget=100)
    deployment.assert_ledger_balances()


class Reversing(PayloadCodec):
    async def encode(self, payloads):
        wrapped = {"encoding": b"binary/reversed"}
        return [Payload(metadata=wrapped, data=p.SerializeToString()[::-1]) for p in payloads]

    async def decode(self, payloads):
        return [Payload.FromString(payload.data[::-1]) for payload in payloads]


async def test_the_plugin_keeps_a_users_codec_converter_and_interceptors(deployment, simulator):
    seen = []

    class Noting(Interceptor):
        def intercept_activity(self, next):
            class Inbound(ActivityInboundInterceptor):
                async def execute_activity(self, input):
                    seen.append(input.fn.__name__)
                    return await super().execute_activity(input)

            return Inbound(next)

    simulator.always(Reply("a-private-answer"))
    plugin = scenecall.ScenecallPlugin(Project.load(deployment.save()), deployment.database)
    converter = replace(pydantic_data_converter, payload_codec=Reversing())
    client = await Client.connect(deployment.address, data_converter=converter, plugins=[plugin])
    async with Worker(
        client, task_queue=deployment.queue, workflows=FLOWS, interceptors=[Noting()]
    ):
        scenes = await scenecall.connect(deployment.save(), client=client)
        flow = await deployment.run_flow(scenes, FanOut, [Ask(text="a-private-question")])
        assert await flow.result() == ["a-private-answer"]
        events = [e async for e in scenes.stream("ask", {"text": "a-private-question"})]
        assert events[-1].result.text == "a-private-answer"

    assert "attempt" in seen
    for workflow_id in (flow.id, *(row.workflow_id for row in deployment.rows())):
        history = await client.get_workflow_handle(workflow_id).fetch_history()
        assert not any(b"a-private" in event.SerializeToString() for event in history.events)


@pytest.mark.parametrize("plugins", [[], [scenecall.ScenecallPlugin(serve=False)]])
async def test_a_flow_on_its_own_worker_needs_no_sandbox_set_up(deployment, simulator, plugins):
    simulator.always(failure("bad_request"))
    scenes = await deployment.start()
    queue = f"{deployment.queue}-flows"
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", UserWarning)
        async with Worker(scenes.client, task_queue=queue, workflows=FLOWS, plugins=plugins):
            ask = Ask(task_queue=deployment.queue)
            flow = await scenes.client.start_workflow(Careful.run, ask, id=queue, task_queue=queue)
            assert await asyncio.wait_for(flow.result(), 30) == ["ProviderError"]
        await Replayer(workflows=FLOWS).replay_workflow(await flow.fetch_history())
    assert [str(w.message) for w in warned if w.category is UserWarning] == []


async def test_a_flows_budget_is_set_by_an_answered_key_too_and_is_never_raised(deployment):
    scenes = await deployment.start()
    keyed = {"key": "k", "tenant": deployment.tenant}
    await scenes.call("ask", {"text": "x"}, **keyed)
    await scenes.call("ask", {"text": "x"}, flow="f", flow_budget=0, **keyed)
    with pytest.raises(scenecall.BudgetExceeded):
        await scenes.call("ask", {"text": "x"}, flow="f", flow_budget=5)
