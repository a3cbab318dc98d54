"""The tour's acts. Each sets the simulator up, makes real calls, and prints what happened."""

import asyncio
import contextlib
import inspect
import signal
import time
from collections import Counter
from typing import Any

from scenecall.cli import views
from scenecall.cli.demo.stage import Stage, set_up
from scenecall.cli.output import say
from scenecall.contract.results import CallResult
from scenecall.errors import SceneError, UnknownCall
from scenecall.helpers.money import format_amount, from_nanos
from scenecall.ledger.reports import Dimension
from scenecall.testing import Reply, failure
from scenecall.wire import Approval

_ARTICLE = "杭州地铁新线路开通，首日客流约二十万人次，沿线公交同步调整。"
_STORM_CALLS = 40


async def cache_hit(stage: Stage) -> None:
    """Two calls of one scene. The second pays the cache price for the system prefix."""
    await _call(stage, "summarize", _ARTICLE)
    await _call(stage, "summarize", "The library will stay open until midnight during exams.")


async def reask(stage: Stage) -> None:
    """The first answer breaks the schema. The model is told what was wrong, and asked again."""
    stage.simulator.script(Reply('{"summary": "重复扣款", "category": "money", "urgent": true}'))
    await _call(stage, "triage", "同一个订单被扣了两次款。")


async def outage(stage: Stage) -> None:
    """DeepSeek is down, and its breaker opens. GLM is not filed, so nothing goes to it."""
    stage.simulator.always(failure("overloaded"))
    await _call(stage, "summarize", _ARTICLE)
    await _call(stage, "summarize", _ARTICLE)
    _show_log(stage, "breaker of")


async def filing(stage: Stage) -> None:
    """The 算法备案 is confirmed. One line of config turns GLM on; DeepSeek is still down."""
    stage.settings["providers"]["glm"]["filed_models"] = ["glm-5.3-flash"]
    await stage.stop_worker()
    await stage.start_worker()
    await _call(stage, "summarize", _ARTICLE)


async def recovery(stage: Stage) -> None:
    """DeepSeek is back. After the cooldown, one probe closes its breaker."""
    stage.simulator.always(Reply())
    while _breaker(stage) == "open":
        await asyncio.sleep(0.2)
    await _call(stage, "summarize", _ARTICLE)
    _show_log(stage, "closed again")


async def volatile_prefix(stage: Stage) -> None:
    """A prompt with a date and a user's name in its system section is refused, unsent."""
    await _call(stage, "greeting", "你好")


async def agent_flow(stage: Stage) -> None:
    """The flow in workflows/assistant.py looks up an order, and waits for a refund's approval."""
    order = {"order_id": "A-1001"}
    stage.simulator.script(
        Reply(tool_calls=[("find_order", order)]), Reply(tool_calls=[("refund_order", order)])
    )
    flow = await stage.scenes.client.start_workflow(
        "Assistant", "订单 A-1001 被扣了两次款。", id="support", task_queue=stage.scenes.task_queue
    )
    agent = stage.scenes.agent("support-agent")
    approvals: list[Approval] = []
    while not approvals:
        await asyncio.sleep(0.2)
        with contextlib.suppress(UnknownCall):  # The flow has yet to start it.
            approvals = (await agent.progress()).approvals
    say(f"Waiting for a person: {approvals[0].tool} {approvals[0].arguments}. Approving it.")
    await agent.approve(approvals[0].id)
    say(f"assistant -> {await flow.result()}")
    with stage.ledger() as ledger:
        total = ledger.costs([], ledger.first_day(flow.id), None, flow=flow.id)["total"]
    say(f"The flow made {total['calls']} calls, for {format_amount(total['cost'])} CNY.")


async def retry_storm(stage: Stage) -> None:
    """A client in a retry loop meets the daily budget. A critical scene still passes."""
    stage.simulator.always(Reply("A long answer. " * 200, delay=0.1))
    storm = (stage.scenes.call("summarize", {"text": _ARTICLE}) for _ in range(_STORM_CALLS))
    results = await asyncio.gather(*storm, return_exceptions=True)
    tally = Counter("answered" if isinstance(r, CallResult) else type(r).__name__ for r in results)
    say(f"{len(results)} calls at once: " + ", ".join(f"{n} {how}" for how, n in tally.items()))
    _show_log(stage, "The budget for")
    with stage.ledger() as ledger:
        cap = ledger.status()["budget"]["cap"]
    bill = format_amount(stage.simulator.bill)
    say(f"The provider's own bill is {bill} CNY; the cap is {format_amount(cap)}.")
    stage.simulator.always(Reply())
    await _call(stage, "summarize", _ARTICLE)
    await _call(stage, "safety_notice", "某批次电热水壶的底座可能过热。")


async def crash(stage: Stage) -> None:
    """The worker gets kill -9 in mid-request. A new one finishes the call."""
    seen = len(stage.simulator.requests)
    stage.simulator.script(Reply(delay=60))
    calling = asyncio.create_task(_call(stage, "safety_notice", "某型号充电宝需要召回。"))
    while len(stage.simulator.requests) == seen and not calling.done():
        await asyncio.sleep(0.05)
    await stage.stop_worker(kill=True)
    killed = time.monotonic()
    say("Killed. Waiting for Temporal to miss its heartbeats…")
    await stage.start_worker()
    await calling
    say(f"The call ended {time.monotonic() - killed:.0f} s after the kill.")


async def ledger(stage: Stage) -> None:
    """The ledger, beside the provider's own record."""
    with stage.ledger() as ledger:
        first_day = ledger.attempts(limit=1000)[0]["budget_day"]
        costs = ledger.costs([Dimension.SCENE, Dimension.OUTCOME], first_day, None)
        views.show_costs(costs)
        say()
        views.show_status(ledger.status())
    total, requests = costs["total"], stage.simulator.requests
    estimated = from_nanos(total["estimated_nanos"])
    delivered = from_nanos(0) + sum(r.cost for r in requests if not r.abandoned)
    say(f"\nRequests: {total['requests']} in the ledger, {len(requests)} seen by the provider.")
    say(f"Replies that arrived: {format_amount(total['cost'] - estimated)} CNY in the ledger,")
    say(f"                      {format_amount(delivered)} CNY on the provider's bill.")
    say(f"The lost reply counts at its worst case: {format_amount(estimated)} CNY.")


_ACTS = (
    cache_hit,
    reask,
    outage,
    filing,
    recovery,
    volatile_prefix,
    agent_flow,
    retry_storm,
    crash,
    ledger,
)


async def run_tour(keep: bool) -> None:
    say("scenecall demo. The provider is SIMULATED: no model is called and nothing is paid.")
    say("Temporal, the worker process and the ledger are real. Starting them…")
    if tour := asyncio.current_task():  # Clean up on SIGTERM, as on Ctrl-C.
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, tour.cancel)
    with contextlib.suppress(asyncio.CancelledError):
        async with set_up() as stage:
            for number, act in enumerate(_ACTS, 1):
                say(f"\n== {number}. {inspect.getdoc(act)}\n")
                await act(stage)
            if not keep:
                say("\nTo browse these calls in the dashboard and Temporal's UI, add --keep.")
                return
            say(f"\nTemporal UI: {stage.ui_url}")
            say(f"Dashboard:   {stage.dashboard_url}")
            say(f"The ledger:  SCENECALL_CONFIG={stage.home.config_path} scenecall calls")
            say("Ctrl-C stops the demo and deletes its files.")
            await asyncio.Event().wait()


async def _call(stage: Stage, scene: str, text: str) -> None:
    handle = await stage.scenes.start(scene, {"text": text})
    try:
        say(f"{scene} -> {(await handle.result()).text}")
    except SceneError as error:
        say(f"{scene} -> {type(error).__name__}: {error}")
    with stage.ledger() as ledger:
        rows = [row for row in ledger.attempts(limit=20) if row["call_id"] == handle.call_id]
    for row in rows:
        say(f"    {_describe(row)}")


def _describe(row: dict[str, Any]) -> str:
    what = f"{row['attempt']}. {row['provider']}/{row['model']}, {row['reason']}: {row['outcome']}"
    if not row["sent"]:
        return f"{what}, not sent"
    cost = f"{format_amount(row['cost'])} CNY" + (" (estimated)" if row["cost_estimated"] else "")
    cached = f"{row['cached_input_tokens']} of {row['input_tokens']} input tokens cached"
    facts = [what, cached if row["input_tokens"] else None, cost, row["error_message"]]
    return ", ".join(filter(None, facts))


def _breaker(stage: Stage) -> str:
    with stage.ledger() as ledger:
        return str(ledger.status()["providers"][0]["breaker"])


def _show_log(stage: Stage, phrase: str) -> None:
    for line in stage.logged(phrase):
        say(f"worker log: {line}")
