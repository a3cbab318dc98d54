"""The flows in workflows/, tested as a user would: with the `scene_env` fixture."""

import asyncio
import contextlib
from dataclasses import replace
from decimal import Decimal

from activities.orders import ORDERS, find_order, refund_order
from scenecall import UnknownCall
from scenecall.testing import Reply
from workflows.assistant import Assistant
from workflows.report import Report


async def test_the_report(scene_env):
    scene_env.provider.script(Reply('{"headings": ["背景", "建议"]}'))
    report = await scene_env.run(Report, "远程办公")

    assert report.text.startswith("## 背景") and "## 建议" in report.text
    scenes = [row["scene"] for row in scene_env.attempts]
    assert scenes == ["report_outline", "report_section", "report_section", "report_review"]
    assert Decimal(report.cost) == scene_env.provider.bill


async def test_the_assistant_as_a_session(scene_env, monkeypatch):
    for order_id, order in ORDERS.items():
        monkeypatch.setitem(ORDERS, order_id, replace(order))
    for order_id, amount in (("A-1002", 59), ("A-1002", 1), ("A-1001", 199)):
        use = ("refund_order", {"order_id": order_id, "amount": amount})
        scene_env.provider.script(Reply(tool_calls=[use]), Reply("好的。"))
    async with scene_env.worker() as scenes:  # It serves a declared agent's tools.
        agent = await scenes.start_declared_agent("assistant")
        await agent.ask("台灯坏了")
        await agent.ask("再退一次")
        await agent.send("水壶被扣了两次款")
        async for event in agent.events():
            if event.kind == "approval":
                assert not ORDERS["A-1001"].refunded
                await agent.approve(event.id, arguments={"amount": 150})
                await agent.close()
    assert [order.refunded for order in ORDERS.values()] == [150, 59]


async def test_the_assistant_refunds_only_once_approved(scene_env, monkeypatch):
    monkeypatch.setitem(ORDERS, "A-1001", replace(ORDERS["A-1001"]))
    order = {"order_id": "A-1001"}
    uses = (Reply(tool_calls=[(tool, order)]) for tool in ("find_order", "refund_order"))
    scene_env.provider.script(*uses, Reply("已退款。"))
    async with scene_env.worker([Assistant], [find_order, refund_order]) as scenes:
        flow = await scenes.client.start_workflow(
            Assistant.run, "被扣了两次款", id=scenes.task_queue, task_queue=scenes.task_queue
        )
        agent, approvals = scenes.agent(f"{flow.id}-agent"), []
        while not approvals:
            await asyncio.sleep(0.05)
            with contextlib.suppress(UnknownCall):
                approvals = (await agent.progress()).approvals
        assert not ORDERS["A-1001"].refunded
        await agent.approve(approvals[0].id)
        assert await flow.result() == "已退款。"
    assert ORDERS["A-1001"].refunded
