"""Notices, the forms that end them, and refreshing, in a real browser."""

import re
from datetime import timedelta

import pytest
from playwright.async_api import expect

import scenecall
from scenecall import Tool
from scenecall.ledger import alerts, tables
from scenecall.testing import Reply, failure
from tests.agents import next_event, sent
from tests.deployment import API_KEY, DEAR, DEEPSEEK, FLAT, GLM, PROMPT, eventually
from tests.integration.test_agent import add
from tests.postgres import on_both_databases

pytestmark = pytest.mark.long

TEXT = {"text": "x"}
LONG_USER = "0123456789abcdef" * 4
SINCE = re.compile(r"Since \d\d-\d\d \d\d:\d\d:\d\d")


async def submit(form, button, **fields):
    for name, value in fields.items():
        field = form.locator(f"[name={name}]")
        await (field.select_option if name in ("version", "period") else field.fill)(value)
    async with form.page.expect_navigation():
        await form.get_by_role("button", name=button, exact=True).click()


def form(page, name):
    return page.locator(f"form[action='/forms/{name}']").first


async def expect_alert(page, *texts):
    alert = page.get_by_role("alert").filter(has_text=texts[0])
    for text in (*texts, SINCE):
        await expect(alert).to_contain_text(text)
    return alert


async def refused(scenes, error, scene="ask", values=TEXT, **options):
    with pytest.raises(error):
        await scenes.call(scene, values, **options)


async def facts(page, section):
    rows = await page.locator(f"{section} .facts > div").all_inner_texts()
    return [" ".join(row.split()) for row in rows]


async def refresh(page):
    """Let the page's clock run on to its next refresh, and wait for that."""
    before = await page.locator("#as-of time").get_attribute("datetime")
    await page.clock.fast_forward(60_000)
    await expect(page.locator("#as-of time")).not_to_have_attribute("datetime", before)


def store_a_cache_collapse(deployment):
    first = deployment.rows()[0]
    with deployment.database.transaction() as tx:
        for number in range(40):
            usage = {"input_tokens": 1000, "cached_input_tokens": 900 if number < 20 else 0}
            own = {"call_id": f"copy-{number}", "started_at": tx.now + timedelta(seconds=number)}
            tx.execute(tables.attempts.insert(), first._asdict() | own | usage)


def store_an_undelivered_alert(deployment):
    with deployment.database.transaction() as tx:
        alerts.add(tx, "drill", "test", "A drill.")
        alerts.refused(tx, alerts.claim(tx), "The webhook answered HTTP 500.")


async def test_a_new_project_and_its_scenes_controls(page, serve_dashboard, deployment):
    deployment.write("prompts/ask/v2.txt", PROMPT + "More.")
    deployment.scene(canary={"version": "v2", "percent": 1})
    scenes = await deployment.start()
    url = await serve_dashboard()
    await page.goto(url)
    await expect(page.get_by_role("alert")).to_have_count(0)
    command = """scenecall call ask --input '{"text": "Hello"}'"""
    await expect(page.locator(".command")).to_have_text(command)

    await page.locator("#scenes").get_by_role("link", name="ask").click()
    await submit(form(page, "pause"), "Pause", reason="<b>答案有误")
    await expect(page.get_by_role("status")).to_have_text("Recorded: you paused scene ask.")
    await submit(form(page, "pause"), "Change the reason", reason="waiting for legal")
    await refused(scenes, scenecall.ScenePaused)
    await page.goto(f"{url}/spend")
    alert = await expect_alert(page, "Scene ask is paused by the HTTP API: waiting for legal")
    await expect(page.get_by_role("status")).to_have_count(0)
    await alert.get_by_role("link").click()
    await submit(form(page, "pause"), "Resume", reason="cleared")

    await submit(form(page, "canary"), "Set the share", percent="150", reason="looks good")
    await expect(page.get_by_role("alert")).to_have_text("'150' is not a percentage from 0 to 100.")
    await expect(page.get_by_label("Reason")).to_have_value("looks good")
    await submit(form(page, "canary"), "Set the share", percent="100")
    assert page.url == f"{url}/scenes/ask"
    assert (await scenes.call("ask", TEXT)).prompt_version == "v2"
    await submit(form(page, "pin"), "Pin", version="v1", reason="v2 is rude")
    await expect(page.get_by_role("status")).to_contain_text("ask v2, gets no calls")
    assert (await scenes.call("ask", TEXT)).prompt_version == "v1"
    await submit(form(page, "pin"), "Unpin", reason="mended")
    await submit(form(page, "canary"), "Use the config's", reason="done")

    await page.get_by_role("link", name="Changes", exact=True).click()
    await expect(page.locator("tbody td:last-child")).to_have_text(
        [
            "done",
            "mended",
            "v2 is rude",
            "looks good",
            "cleared",
            "waiting for legal",
            "<b>答案有误",
        ]
    )
    await expect(page.get_by_role("alert")).to_have_count(0)

    await page.goto(f"{url}/scenes/ask")
    await submit(form(page, "canary"), "Set the share", percent="5", reason="slowly")
    await submit(form(page, "pin"), "Pin", version="v1", reason="to be safe")
    deployment.scene(version="v2")
    store_a_cache_collapse(deployment)
    store_an_undelivered_alert(deployment)
    await page.goto(await serve_dashboard())
    await expect_alert(page, "Alerts were not delivered: 1 being retried", "HTTP 500")
    collapse = page.get_by_role("alert").filter(has_text="collapsed for ask v2 on deepseek")
    await expect(collapse).to_contain_text("0% of the input was cached in its latest 20")
    share = await expect_alert(page, "canary of scene ask needs attention", "no longer has")
    await expect(share.locator("code")).to_have_text("scenecall canary ask reset")
    stale = await expect_alert(page, "pin of scene ask needs attention", "from ask v1 to ask v2")
    await stale.get_by_role("link").click()
    await submit(form(page, "pin"), "Unpin", reason="v2 is out")
    await expect(stale).to_have_count(0)

    with deployment.database.transaction() as tx:
        tables.alerts.drop(tx.connection)  # Only the notices read it.
    await page.reload()
    await expect(page.get_by_role("alert")).to_have_text([re.compile("ledger does not answer")])


@on_both_databases
async def test_breakers_throttles_and_refused_scenes(
    page, serve_dashboard, deployment, simulator, monkeypatch
):
    monkeypatch.setenv("GLM_API_KEY", API_KEY)
    deployment.write("prompts/dated/v1.txt", "[system]\nToday is 2026-01-05.\n[user]\n{text}\n")
    deployment.provider("glm", filed_models=["glm-5.3-flash"])
    deployment.scene(routes=[DEEPSEEK, GLM])
    deployment.scene("alone")
    deployment.scene("flat", routes=[FLAT])
    deployment.scene("dated", prompt="dated", routes=[FLAT])
    scenes = await deployment.start()
    await page.goto(await serve_dashboard())
    await submit(form(page, "breaker"), "Open", reason="their incident")
    for _ in range(3):
        await scenes.call("ask", TEXT)
    for _ in range(2):
        await refused(scenes, scenecall.RoutesExhausted, "alone")
    await page.reload()
    await expect_alert(page, "breaker of deepseek", "ask go to another route", "alone fail")
    assert await facts(page, "#outcomes") == [
        *("Answered 3", "Of them, failed over 3", f"to {GLM} 3"),
        *("Failed 2", "Every route failed 2"),
    ]
    await submit(form(page, "breaker"), "Reset", reason="it is over")
    await expect(page.get_by_role("alert")).to_have_text([re.compile("dated cannot serve")])

    await refused(scenes, scenecall.VolatilePrefix, "dated")
    for _ in range(3):
        await refused(scenes, scenecall.InvalidInput, values={})
    await refused(scenes, scenecall.InvalidInput, "alone", {})  # One mistake is no trouble.
    await page.reload()
    await expect_alert(page, "dated cannot serve", "2026-01-05")
    await expect_alert(page, "Scene ask is refusing calls", "input is wrong")
    await expect(page.get_by_role("alert")).to_have_count(2)
    await page.locator("#scenes").get_by_role("link", name="dated").click()
    await expect(page.get_by_role("heading", name="Versions")).to_be_visible()
    await expect(page.get_by_role("alert").filter(has_text="2026-01-05")).to_have_count(1)
    await scenes.call("ask", TEXT)
    await page.reload()
    await expect(page.get_by_role("alert").filter(has_text="refusing")).to_have_count(0)

    simulator.always(failure("rate_limit", "openai"), "openai")
    call = await scenes.start("flat", TEXT)
    await eventually(lambda: deployment.select(tables.throttles))
    await page.reload()
    await expect_alert(page, "other/flat is throttled", "Calls wait")
    await call.cancel()


@on_both_databases
async def test_each_spent_cap_is_named_and_can_be_raised(page, serve_dashboard, deployment):
    deployment.config["budget"] |= {"critical_ceiling": 250, "per_user_daily": 0.01}
    deployment.scene(routes=[FLAT], max_output_tokens=100)
    deployment.scene("long", routes=[FLAT], max_output_tokens=4000)
    deployment.config["providers"]["other"]["models"]["dear"]["price"]["output"] = 100_000
    deployment.scene("vital", routes=[DEAR], max_output_tokens=4000, critical=True)
    scenes = await deployment.start()
    await scenes.call("ask", TEXT, tenant="研发", user=LONG_USER)
    await refused(scenes, scenecall.BudgetExceeded, "long", user=LONG_USER)
    await page.set_viewport_size({"width": 390, "height": 800})
    await page.goto(await serve_dashboard())
    await expect_alert(page, f"daily cap of user {LONG_USER}", "run scenecall cap AMOUNT --user")

    await submit(form(page, "tenant-cap"), "Set the cap", amount="0", reason="unpaid")
    await expect(page.get_by_role("alert").last).to_contain_text("A tenant's name is")
    await submit(form(page, "tenant-cap"), "Set the cap", tenant="研发", period="monthly")
    await expect_alert(page, "monthly cap of tenant 研发, 0 CNY, is spent")
    await refused(scenes, scenecall.BudgetExceeded, tenant="研发")
    nearly = f"{deployment.total * 103 / 100:f}"
    await submit(form(page, "cap"), "Set the cap", amount=nearly, reason="month's end")
    for _ in range(2):
        await refused(scenes, scenecall.BudgetExceeded)
    await page.reload()
    await expect_alert(page, "platform's daily cap", "is spent", "resets at")
    for text in ("Refusing calls", "97% of the cap", "critical ceiling 250.00"):
        await expect(page.locator("#budget")).to_contain_text(text)
    assert (await facts(page, "#caps"))[:3] == [
        "The platform's daily cap 2 refused",
        "Tenants' monthly caps 1 refused",
        "Users' daily caps 1 refused",
    ]
    await expect(page.locator("#top-tenants")).to_contain_text("研发")
    await expect(page.locator("#top-users")).to_contain_text(LONG_USER)
    edges = "all => Math.max(...all.map(it => it.getBoundingClientRect().right))"
    assert await page.locator("nav a, .n, .trouble, input, button").evaluate_all(edges) <= 390
    assert await page.evaluate("document.documentElement.scrollWidth") == 390

    await submit(form(page, "cap"), "Use the config's", reason="a new month")
    raised = {"tenant": "研发", "period": "monthly", "amount": "5", "reason": "paid"}
    await submit(form(page, "tenant-cap"), "Set the cap", **raised)
    await expect(page.get_by_role("alert")).to_have_text([re.compile("cap of user")])
    await scenes.call("ask", TEXT, tenant="研发")
    await submit(form(page, "tenant-cap"), "Set the cap", tenant="acme", amount="0", reason="abuse")
    await expect_alert(page, "daily cap of tenant acme", "This tenant's calls are refused")
    await submit(form(page, "tenant-cap"), "Use the config's", tenant="acme", reason="it has ended")
    await expect(page.get_by_role("alert")).to_have_count(1)

    await refused(scenes, scenecall.BudgetExceeded, "vital")
    await page.reload()
    await expect_alert(page, "ceiling for critical scenes, 250 CNY", "raise the platform's cap")
    assert "The critical ceiling 1 refused" in await facts(page, "#caps")


async def test_approvals_are_decided_edited_and_logged(
    page, serve_dashboard, deployment, simulator
):
    scenes = await deployment.start(activities=[add])
    url = await serve_dashboard()
    simulator.script(*(Reply(tool_calls=[("add", {"a": a})]) for a in (1, 2, 3)))
    agent = await scenes.start_agent("ask", TEXT, tools=[Tool(add, approval=True)])
    asked = await next_event(agent, "approval")
    await page.goto(url)
    await (await expect_alert(page, "waiting for approval to run add")).get_by_role("link").click()

    await page.get_by_text("Edit the arguments").click()
    for arguments, problem in [
        ('{"a": ', "not JSON"),
        ('{"a": 5}', "not removed: b"),
        ('{"a": "five", "b": 10}', "not of type 'integer'"),
    ]:
        await submit(form(page, "approval"), "Approve", arguments=arguments, reason="checked")
        await expect(page.locator("main").get_by_role("alert")).to_contain_text(problem)
        await expect(page.get_by_label("Arguments")).to_have_value(arguments)
    await submit(form(page, "approval"), "Approve", arguments='{"a": 5, "b": 10}')
    asked = await next_event(agent, "approval", asked.offset)
    await page.reload()
    await submit(form(page, "approval"), "Reject", reason="太多了")
    await next_event(agent, "approval", asked.offset)
    ran, not_run = sent(simulator, "tool")
    assert ran.endswith("15") and not_run == "Not run: a person refused. 太多了"

    await page.reload()
    await scenes.client.get_workflow_handle(agent.id).terminate()
    await submit(form(page, "approval"), "Approve", reason="too late")
    await expect(page.get_by_role("alert")).to_have_text([re.compile("its agent has ended")])
    await page.goto(f"{url}/changes")
    await expect(page.locator("tbody td:nth-child(3)")).to_have_text(
        [
            f"rejected add (2.1) for agent {agent.id}",
            f"approved add (1.1) for agent {agent.id}, with edited arguments",
        ]
    )
    assert (await scenes.approvals(decided=True))[-1].decided_by == "the HTTP API"


async def test_a_refresh_disturbs_nothing_and_says_when_it_fails(page, serve_dashboard, deployment):
    scenes = await deployment.start()
    await scenes.call("ask", TEXT)
    await deployment.cli("breaker", "open", "glm")
    url = await serve_dashboard()
    await page.clock.install()
    await page.set_viewport_size({"width": 1280, "height": 400})
    await page.goto(url)
    reason = form(page, "cap").get_by_label("Reason")
    await reason.fill("half a th")
    await page.evaluate("""() => {
        window.changes = 0;
        const all = {subtree: true, childList: true, characterData: true, attributes: true};
        window.alerted = document.querySelector("[role=alert]");
        new MutationObserver(() => window.changes++).observe(window.alerted, all);
    }""")
    top = (await reason.bounding_box())["y"]

    await scenes.call("ask", TEXT)
    await deployment.cli("pause", "ask")
    await refresh(page)
    await expect(page.get_by_role("alert")).to_have_count(2)
    assert (await facts(page, "#outcomes"))[0] == "Answered 2"
    await expect(reason).to_have_value("half a th")
    await expect(reason).to_be_focused()
    assert abs((await reason.bounding_box())["y"] - top) < 2
    assert await page.evaluate("[window.changes, window.alerted.isConnected]") == [0, True]

    await page.locator("#outcomes dt").first.select_text()
    await page.evaluate("document.activeElement.blur()")
    await deployment.cli("resume", "ask")
    await page.clock.fast_forward(60_000)
    await expect(page.get_by_role("alert")).to_have_count(1)
    assert await page.evaluate("getSelection().toString()") == "Answered"
    await page.evaluate("getSelection().removeAllRanges()")

    await page.context.set_offline(True)
    await page.clock.fast_forward(60_000)
    await expect(page.get_by_role("alert").first).to_contain_text("cannot be reached")
    await page.context.set_offline(False)
    await refresh(page)
    await expect(page.get_by_role("alert")).to_have_count(1)

    assert (
        await page.evaluate("""async () => {
        const { morph } = await import("/static/morph.js");
        const [old, fresh] = ["<details open>a</details>", "<p></p><details>b</details>"]
            .map((innerHTML) => Object.assign(document.createElement("div"), { innerHTML }));
        morph(old, fresh);
        return old.innerHTML;
    }""")
        == '<p></p><details open="">b</details>'
    )


async def test_signing_in_and_out_with_no_scripts(page, serve_dashboard, deployment):
    await deployment.start()
    token = (await deployment.cli("tokens", "create", "alice", "--operator", "--json")).stdout
    url = await serve_dashboard(SCENECALL_OPERATOR_KEY="")
    page = await page.context.browser.new_page(java_script_enabled=False)
    sign_in = page.locator("form[action='/sign-in']")

    assert (await page.goto(f"{url}/scenes/ask")).status == 401
    await submit(sign_in, "Sign in", token="token-a")
    await expect(page.get_by_role("alert")).to_contain_text("not an operator's token")
    await submit(sign_in, "Sign in", token=re.search(r"scenecall_\w+", token)[0])
    await submit(form(page, "pause"), "Pause", reason="a drill")
    await expect_alert(page, "paused by alice: a drill")
    await page.goto(f"{url}/docs")
    await expect(page.locator("#scene-ask")).to_be_visible()
    await submit(page.locator("header form"), "Sign out")
    for path, status in [("/", 401), ("/sign-in", 200), ("/docs", 200)]:
        assert (await page.goto(url + path)).status == status
        await expect(page.locator("[role=alert], #scene-ask, script")).to_have_count(0)
