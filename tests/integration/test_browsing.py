"""The pages of calls, flows and agents, in a real browser."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from urllib.parse import quote, urlencode

import pytest
from playwright.async_api import expect
from temporalio import activity

import scenecall
from scenecall import SceneTool, SubAgent, Tool
from scenecall.helpers.money import from_nanos
from scenecall.ledger import adjustments, call_search, erasure, schema, tables
from scenecall.server import links
from scenecall.server.dashboard import agents, calls, flows
from scenecall.testing import Reply
from tests.agents import next_event
from tests.deployment import DEEPSEEK, GLM
from tests.integration.test_dashboard_trouble import form, submit
from tests.integration.test_released_data import RELEASED, restore
from tests.integration.tool_flows import Inner, Outer
from tests.postgres import on_both_databases

LONG_USER = "0123456789abcdef" * 4
MARKUP = "<img src=x>{{7*7}}"


@activity.defn
async def refund(order: str, amount: int) -> str:
    return f"已退款 {amount} 元 {MARKUP}"


async def assert_fits_a_phone(page):
    """No amount or outcome is out of view."""
    await page.set_viewport_size({"width": 390, "height": 800})
    edge = "all => Math.max(...all.map(each => each.getBoundingClientRect().right))"
    assert 0 < await page.locator("main .amount, main .badge").evaluate_all(edge) <= 390
    assert await page.locator("main").evaluate("main => main.scrollWidth") <= 390
    await page.set_viewport_size({"width": 1280, "height": 800})


def copy_call(deployment, call_id, copies):
    """Store the call again under each new id, with those changes to its request and attempts."""
    for table in (tables.requests, tables.attempts):
        rows = [
            row._asdict() | {"call_id": new} | {k: v for k, v in changes.items() if k in table.c}
            for row in deployment.select(table, table.c.call_id == call_id)
            for new, changes in copies.items()
        ]
        with deployment.database.transaction() as tx:
            tx.execute(table.insert(), rows)


async def listed(page):
    addresses = "all => all.map(link => decodeURIComponent(link.pathname))"
    found = await page.locator(".calls tbody a").evaluate_all(addresses)
    return [address.removeprefix("/calls/") for address in found]


@on_both_databases
async def test_search_filters_and_paging(page, serve_dashboard, deployment, monkeypatch):
    monkeypatch.setattr(call_search, "STRETCH", 40)
    scenes = await deployment.start()
    text = "我买的电热水壶漏水。" + "详情见附件。" * 30 + f"请退款，订单ＳＫＵ－７ École {MARKUP}"
    owner = {"tenant": "acme", "user": LONG_USER, "flow": "ticket-1"}
    kettle = (await scenes.call("ask", {"text": text}, **owner)).call_id
    plain = (await scenes.call("ask", {"text": "电热水壶 ticket-1"})).call_id
    midnight = datetime.now(UTC).replace(hour=16, minute=0, second=0) - timedelta(days=9)
    day = midnight.date() + timedelta(days=1)  # In Shanghai.
    old = {"created_at": midnight + timedelta(hours=1), "budget_day": day}
    same_moment = {f"same/{n}": old | {"tenant": "bulk"} for n in range(120)}
    late = {"created_at": midnight - timedelta(seconds=2), "budget_day": day, "provider": "glm"}
    eve = late | {"budget_day": midnight.date(), "model": "m", "prompt_version": "v2"}
    others = {"ten": old | {"root_flow": "ticket-10", "tenant": "acme-2"}, "late": late, "eve": eve}
    copy_call(deployment, plain, same_moment | others)
    url = await serve_dashboard()

    async def find(**query):
        assert (await page.goto(f"{url}/calls?{urlencode(query)}")).status == 200
        return await listed(page)

    assert await find(q="电热水壶 退款") == [kettle]
    await expect(page.locator("mark")).to_have_text(["电热水壶", "退款"])
    await assert_fits_a_phone(page)
    assert await find(q="sku-7　ÉＣＯＬＥ <IMG") == [kettle]
    await expect(page.locator("mark")).to_have_text(["ＳＫＵ－７", "École", "<img"])
    assert await find(q="电热水壶 absent") == await find(q="\0") == []
    assert await find(q="same/7", since=datetime.now(UTC).date()) == ["same/7"]
    for name, value in owner.items():
        assert await find(**{name: value, "scene": "", "until": "", "no_flow": ""}) == [kettle]
    assert await find(no_tenant=1, no_user=1, no_flow=1) == [plain, "late", "eve"]
    assert await find(no_tenant=1, since=day, until=day) == ["late"]
    assert await find(provider="glm", until=midnight.date()) == ["eve"]
    assert await find(model="m") == await find(prompt="ask", version="v2") == ["eve"]
    assert await find(scene="as") == await find(failed=1) == []

    for table, name, since, expected in [
        ("flow", "ticket-1", day, [kettle]),
        ("tenant", "acme", day, [kettle]),
        ("tenant", "No tenant", day, [plain, "late"]),
        ("tenant", "No tenant", day + timedelta(days=1), [plain]),
    ]:
        await page.goto(f"{url}/spend?since={since}")
        async with page.expect_navigation():
            await page.locator(f"#by-{table}").get_by_role("link", name=name, exact=True).click()
        assert await listed(page) == expected

    await find(tenant="acme-2")
    await page.get_by_label("Search").fill("水壶")
    await page.get_by_role("button", name="Search").click()
    await expect(page.locator("mark")).to_have_count(1)  # The form has kept the tenant.

    for seconds, link, pages in [(60, "Older calls", 3), (0, "Search further back", 4)]:
        monkeypatch.setattr(calls, "SEARCH_SECONDS", seconds)
        seen = await find(q="ticket", tenant="bulk")
        for _ in range(pages - 1):
            await page.goto(url + await page.get_by_role("link", name=link).get_attribute("href"))
            seen += await listed(page)
        await expect(page.get_by_role("link", name=link)).to_have_count(0)
        assert sorted(seen) == sorted(same_moment)

    with deployment.database.transaction() as tx:
        erasure.erase_user(tx, LONG_USER, None)
    assert await find(q="退款", tenant="acme") == []
    assert (await page.goto(f"{url}/calls/same%2F7")).status == 200
    for wrong in ("since=2026-02-02&until=2026-02-01", "before=0001-01-01T00:00:00%2B08:00"):
        assert (await page.goto(f"{url}/calls?{wrong}")).status == 400


async def assert_adds_up(bill, nanos):
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
    lines = [row[1:] for row in await bill.locator("tbody tr").evaluate_all(cells) if len(row) == 4]
    numbers = [[Decimal(cell.replace(",", "")) for cell in line] for line in lines]
    assert all(tokens * rate / 10**6 == amount for tokens, rate, amount in numbers)
    assert sum(amount for _, _, amount in numbers) == from_nanos(nanos) > 0


async def test_a_call_shows_all_its_text_and_how_its_cost_comes_about(
    page, serve_dashboard, deployment, simulator, monkeypatch
):
    monkeypatch.setattr("scenecall.providers.prices.is_deepseek_peak", lambda _: False)
    deployment.scene(routes=[DEEPSEEK, GLM], max_input_tokens=60_000, cache_seconds=600)
    scenes = await deployment.start()
    simulator.script(Reply(hang_up=True), Reply("很抱歉，退款将在三个工作日内到账。"))
    text = "The kettle leaks. " * 5700 + "THE END"
    result = await scenes.call("ask", {"text": text}, user=LONG_USER, tags={"channel": "app"})
    again = await scenes.call("ask", {"text": text}, user=LONG_USER)
    lost, answered = deployment.rows(result.call_id)
    url, bills = await serve_dashboard(), page.locator(".bill")

    await page.goto(url + links.call(result.call_id))
    assert await page.locator("#sent .user pre").text_content() == text
    await expect(bills.first).to_contain_text("~ marks an estimate")
    await expect(bills.last).to_contain_text("Off-peak rates")
    await assert_adds_up(bills.first, lost.cost_nanos)
    await assert_adds_up(bills.last, answered.cost_nanos)
    await assert_fits_a_phone(page)

    with deployment.database.transaction() as tx:
        adjustments.add(tx, [(lost, 1000 - lost.cost_nanos)], "ann", "month end")
    await page.reload()
    await expect(bills.first).to_contain_text("Adjusted by ann")
    await expect(bills.first.locator("tr").last).to_have_text("Cost0.000001")
    await expect(page.locator(".guess")).to_have_count(0)

    await page.get_by_role("link", name="app", exact=True).click()
    await expect(page.locator("mark")).to_have_text("channel=app")
    await page.goto(url + links.call(again.call_id))
    await expect(bills).to_contain_text(f"Bought by {result.call_id}")

    with pytest.raises(scenecall.InvalidInput) as refused:
        await scenes.call("ask", {"txet": "退款"}, user=LONG_USER, flow="f")
    await page.goto(f"{url}/calls?failed=true&user={LONG_USER}")
    await expect(page.locator(".calls tbody .badge")).to_have_text("InvalidInput")
    await assert_fits_a_phone(page)
    await page.locator(".calls a").click()
    await expect(page.locator("main .notice")).to_have_text(str(refused.value))
    await expect(page.locator("#sent")).to_contain_text("txet")
    await assert_fits_a_phone(page)
    await page.get_by_role("link", name="f", exact=True).click()
    await expect(page.locator(".figures")).to_contain_text("1 failed")


def support(body):
    last = body["messages"][-1]
    if last["role"] == "tool":
        return Reply("已经办好了。")
    everything = [("once", {"request": "a"}), ("helper", {"request": "退款"})]
    asked = {
        "水壶漏水": [*everything, ("Outer", {"text": "c"})],
        "退款": [("refund", {"order": "A-1", "amount": 50})],
    }
    return Reply(tool_calls=asked[last["content"]]) if last["content"] in asked else Reply("好的。")


@pytest.mark.long
@on_both_databases
async def test_an_agent_and_its_flow(page, serve_dashboard, deployment, simulator, monkeypatch):
    monkeypatch.setenv("SCENECALL_DATABASE_URL", deployment.database_url)
    scenes = await deployment.start(activities=[refund], workflows=[Outer, Inner])
    simulator.always(support)
    asks = Tool(refund, approval=True)
    helper = SubAgent("ask", "Delegate.", name="helper", tools=[asks])
    tools = [SceneTool("ask", "Ask once.", name="once"), helper, Outer, asks]
    owner = {"tenant": "acme", "user": LONG_USER, "flow": "工单/1?#%2F", "flow_budget": 0.1}
    agent = await scenes.start_agent(
        "ask",
        {"text": "水壶漏水"},
        id=f"chat/{deployment.queue}",
        tools=tools,
        keep_open=True,
        **owner,
    )
    await next_event(agent, "approval")
    url = await serve_dashboard(SCENECALL_TEMPORAL_UI_URL="https://temporal.example")
    main = page.locator("main")
    waiting, uses = main.locator(".waiting-approval"), main.locator(".use")

    for address in (links.flow(owner["flow"]), links.agent(agent.id)):
        await page.goto(url + address)
        await expect(page.get_by_role("alert")).to_have_text([re.compile("to run refund")])
        await expect(waiting.get_by_role("button", name="Approve")).to_be_visible()
    await expect(uses.nth(1)).to_contain_text("running")
    await expect(main.get_by_role("link", name="Open in the Temporal UI")).to_be_visible()
    await assert_fits_a_phone(page)
    own_address = page.url
    await page.get_by_text("Edit the arguments").click()
    await submit(form(page, "approval"), "Approve", arguments="{", reason="checked")
    await expect(page.get_by_role("alert")).to_contain_text("not JSON")
    await submit(form(page, "approval"), "Approve", arguments='{"order": "A-1", "amount": 50}')
    assert page.url == own_address
    await expect(page.get_by_role("status")).to_contain_text("you approved refund")
    await expect(waiting).to_have_count(0)
    ended = await next_event(agent, "turn_end")
    await agent.send("退款")
    await next_event(agent, "approval", ended.offset)
    await agent.reject("3.1", reason="已经退过了", by="bo")
    await agent.close()
    result = await agent.result()

    await page.reload()
    await expect(waiting).to_have_count(0)
    said = main.locator(".entry > .message pre")
    await expect(said).to_have_text(["水壶漏水", "已经办好了。", "退款", "已经办好了。"])
    await expect(uses.locator(".result")).to_contain_text(["好的", "办好", LONG_USER, "refused"])
    await expect(uses.last).to_contain_text("rejected by bo")
    await expect(main.locator(".turn")).to_contain_text(["Turn 1 ended", "Turn 2 ended"])
    total = await main.locator(".figure .amount").inner_text()
    assert Decimal(total) == pytest.approx(deployment.total, rel=Decimal("0.005"))
    await assert_fits_a_phone(page)
    await uses.get_by_role("link", name="Its 2 calls").click()
    await expect(uses).to_contain_text("approved by the HTTP API")
    await expect(uses.locator(".result pre")).to_have_text(f"已退款 50 元 {MARKUP}")

    await main.get_by_role("link", name=owner["flow"]).click()
    await expect(main.locator(".figure dd:not(.note)")).to_have_text([total, "8", "0.10"])
    await expect(main.locator(".tree ul .branch .role")).to_contain_text(["Sub-agent"])
    await expect(main.locator(".tree ul .branch", has_text="Child flow")).to_have_count(1)
    await expect(main.locator(".tree ul ul")).to_contain_text(["Approval 1.1"])
    await assert_fits_a_phone(page)

    await page.goto(url + links.call(result.call_id))
    await expect(main.locator("#earlier .result")).to_have_count(4)
    await assert_fits_a_phone(page)
    await main.get_by_role("link", name=agent.id, exact=True).click()
    monkeypatch.setattr(agents, "CALLS_PER_PAGE", 3)
    await expect(main.locator("h1")).to_contain_text("Agent")
    await page.reload()
    await expect(uses).to_contain_text("Tool 3.1 refund rejected")
    await main.get_by_role("link", name="Earlier").first.click()
    await expect(uses).to_have_count(3)

    with deployment.database.transaction() as tx:
        erasure.stop_user(tx, LONG_USER, None)
        erasure.erase_user(tx, LONG_USER, None)
    for address in (links.flow(owner["flow"]), links.call(result.call_id), links.agent(agent.id)):
        assert (await page.goto(url + address)).status == 200
        await expect(main).not_to_contain_text(re.compile("水壶|退|办好"))
    await expect(main).to_contain_text("Its text is not kept")
    await expect(uses).to_contain_text("rejected by bo")


async def test_compaction_tenants_own_flows_and_what_an_older_release_stored(
    page, serve_dashboard, deployment, simulator, monkeypatch
):
    restore(RELEASED / "0.1.0", deployment.database_url)
    schema.prepare(deployment.database, "CNY")
    monkeypatch.setenv("SCENECALL_DATABASE_URL", deployment.database_url)
    deployment.config["privacy"] = {"retention_days": None}
    deployment.scene(max_total_input_tokens=900)
    scenes = await deployment.start()
    simulator.always(Reply("答" * 100))
    agent = await scenes.start_agent("ask", keep_open=True)
    for number in range(6):
        last = await agent.ask(f"问题{number}" + "长" * 150)
    await agent.close()
    await agent.result()
    namesake = await scenes.start_agent("ask", {"text": "again"}, id=agent.id)
    await namesake.result()
    own = {"root_flow": "..", "parent_flow": None, "agent_key": None}
    copies = {f"{t}-{n}": own | {"flow_tenant": t, "tenant": t} for t in "ab" for n in range(5)}
    copy_call(deployment, last.call_id, copies)
    url, main = await serve_dashboard(), page.locator("main")

    await page.goto(url + links.agent(agent.id))
    await expect(main.locator(".entry .user pre")).to_have_text(["again"])
    await page.goto(url + links.flow(agent.id))
    await expect(main.locator(".branch").last).to_contain_text("1 call of its own")
    await main.locator(".branch a").first.click()
    await expect(main.locator(".entry .user")).to_have_count(6)
    await main.get_by_role("link", name="See what was sent in its place").first.click()
    await expect(main.locator("#compacted")).to_contain_text("My notes on the conversation")

    monkeypatch.setattr(flows, "CALLS_PER_PAGE", 3)
    await page.goto(url + links.flow("..", "b"))
    await main.get_by_role("link", name="Last").first.click()
    await expect(main.locator(".tree a")).to_have_count(2)
    await expect(main.locator(".tree a").last).to_have_attribute("href", "/calls/b-4")
    await main.get_by_role("link", name="a", exact=True).click()
    await expect(main.locator("h1")).to_contain_text("of tenant a")
    for absent in (links.flow("..", "c"), links.agent("nobody"), f"/flows/{quote(chr(0))}"):
        assert (await page.goto(url + absent)).status == 404

    await page.goto(f"{url}/calls?q=ＮＯ+such+ORDER")
    await main.locator(".calls a").click()
    await main.get_by_role("link", name="ask-agent-").click()
    await main.get_by_role("link", name="Read it as a conversation").click()
    await expect(main.locator(".result pre")).to_contain_text(["11", "no such order", "absent"])
