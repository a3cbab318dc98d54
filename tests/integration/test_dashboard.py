"""The dashboard, in a real browser."""

import pytest
from playwright.async_api import expect

import scenecall
from scenecall.testing import Reply, failure
from tests.deployment import CITY, DEEPSEEK, GLM, PROMPT
from tests.postgres import on_both_databases

MARKUP = '<img src=x onerror="document.title=1"><b>粗体</b>{{7*7}}'


@on_both_databases
async def test_an_operator_follows_the_money_to_a_call(
    page, serve_dashboard, deployment, simulator
):
    deployment.write("prompts/ask/v2.txt", PROMPT + "More.")
    deployment.scene(routes=[DEEPSEEK, GLM], canary={"version": "v2", "percent": 50})
    scenes = await deployment.start()
    simulator.script(Reply(hang_up=True), Reply(MARKUP), Reply('{"city": "杭州"}'))
    labels = {"tenant": MARKUP, "flow": "报告-1", "tags": {MARKUP: "100%"}}
    result = await scenes.call(
        "ask", {"text": f'退款 "content" {MARKUP}'}, output_schema=CITY, **labels
    )
    for user in "abcdefgh":
        await scenes.call("ask", {"text": "other"}, user=user)
    simulator.script(failure("no_balance"))
    with pytest.raises(scenecall.RoutesExhausted):
        await scenes.call("ask", {"text": "other"})
    url = await serve_dashboard(SCENECALL_TEMPORAL_UI_URL="https://temporal.example")
    fetched, complaints = [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    main = page.locator("main")

    await page.goto(url)
    for text in (
        "of a cap of 200.00",
        "of it estimated",
        "no balance",
        "never called: glm-5.3-flash",
    ):
        await expect(main).to_contain_text(text)
    tallest = "rects => Math.max(...rects.map(rect => rect.getBBox().height))"
    assert await page.locator(".chart").first.locator(".spent").evaluate_all(tallest) > 100
    by_hour, by_day = await page.locator(".chart").all()
    for chart in (by_hour, by_day):
        assert await chart.locator(".estimated").evaluate_all(tallest) > 10

    await main.get_by_role("link", name="ask").click()
    await expect(main.locator("tbody .badge")).to_have_text(["current", "canary"])

    await page.get_by_role("link", name="Spend").click()
    wasted = await main.locator(".figure dd:not(.note)").all_inner_texts()
    assert all(float(amount.lstrip("~")) > 0 for amount in wasted) and wasted[1][0] == "~"
    await expect(main).to_contain_text("报告-1")
    await page.get_by_label("From").fill("2020-01-01")
    await page.get_by_label("to", exact=True).fill("2020-01-31")
    await page.get_by_role("button").click()
    await expect(main).to_contain_text("No calls.")

    await page.get_by_role("link", name="Calls", exact=True).click()
    await expect(main.locator("tbody tr")).to_have_count(10)
    for query in ("%", '"content"', "content", "退款"):
        await page.get_by_label("Search").fill(query)
        await page.get_by_role("button").click()
        await expect(main.locator("tbody tr")).to_have_count(1)
    await main.locator("tbody a").click()
    await expect(main.locator("tbody .badge")).to_have_text(
        ["provider error", "invalid output", "ok"]
    )
    await expect(main.locator(".answer pre")).to_have_text([MARKUP, '{"city": "杭州"}'])
    await expect(main.locator("img, b")).to_have_count(0)
    link = await page.get_by_role("link", name="Open in the Temporal UI").get_attribute("href")
    assert link.endswith(f"/{deployment.rows(result.call_id)[0].run_id}/user-metadata")

    assert all(address.startswith(url) for address in fetched) and complaints == []


async def test_a_wrong_address_gets_a_page_that_says_why(page, deployment):
    await deployment.start()
    url = (await deployment.serve()).url
    notice = page.locator(".notice")

    assert (await page.goto(f"{url}/calls/<b>粗体")).status == 404
    await expect(notice).to_have_text("The ledger has no call '<b>粗体'.")
    assert (await page.goto(f"{url}/spend?since=soon")).status == 400
    await expect(notice).to_contain_text("since: Input should be a valid date")
    assert (await (await page.goto(f"{url}/v1/nothing")).json())["error"]["message"] == "Not Found"
