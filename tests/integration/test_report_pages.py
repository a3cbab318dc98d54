"""The pages of a scene and of spend, in a real browser, beside the commands that say the same."""

import json
from datetime import timedelta
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.async_api import expect

import scenecall
from scenecall.ledger import tables
from tests.deployment import FLAT, PROMPT, http_client
from tests.postgres import on_both_databases

PHONE = {"width": 390, "height": 800}
LONG_USER = "0123456789abcdef" * 4
FORMULA = '=HYPERLINK("x") & <b>别家</b>'


async def assert_side_by_side_on_a_phone(page, row):
    await page.set_viewport_size(PHONE)
    name, figure = [await row.locator(cell).bounding_box() for cell in (".name", ".lead")]
    assert name["y"] == figure["y"] and figure["x"] + figure["width"] <= PHONE["width"]
    assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


@pytest.mark.long
async def test_a_scenes_page_does_not_argue_for_a_failed_version(page, serve_dashboard, deployment):
    deployment.write("prompts/ask/v2.txt", "[system]\n<i>随便猜。</i>\n\n[user]\n{text}\n")
    deployment.write("prompts/ask/v3.txt", PROMPT.replace("[user]", "Today is 2026-01-01.\n[user]"))
    case = {"input": {"text": "x"}, "expect": {"contains": ["never said"]}}
    cases = (json.dumps(case | {"name": name}) for name in "abc")
    deployment.write("golden/ask.jsonl", "\n".join(cases))
    deployment.scene(routes=[FLAT], canary={"version": "v2", "percent": 50})
    scenes = await deployment.start()
    assert (await deployment.cli("eval", "ask", "--version", "v2")).returncode == 1
    results = [await scenes.call("ask", {"text": "x"}, user=user) for user in "abcdefgh"]
    of_v2 = [result for result in results if result.prompt_version == "v2"]
    await scenes.feedback(of_v2[0].call_id, score=0, comment="答非所问")
    url = await serve_dashboard()
    async with http_client(url, "token-op") as operator:
        await operator.put("/v1/operator/cap", json={"amount": 0})
    for user in "abcdefgh":
        with pytest.raises(scenecall.BudgetExceeded):
            await scenes.call("ask", {"text": "x"}, user=user)
    rows, main = page.locator(".versions tbody tr"), page.locator("main")

    await page.goto(f"{url}/scenes/ask")
    alert = page.get_by_role("alert").filter(has_text="failed its evaluation: 0 of 3")
    printed = (await deployment.cli("prompts", "compare", "ask")).stdout
    assert await alert.inner_text() in printed.replace("`", "") and "+<i>随便猜。</i>" in printed
    await expect(rows.locator(".verdict")).to_have_text(["not evaluated", "failed, 0 of 3"])
    await expect(page.locator("#canary-v2 ins")).to_have_text(["+<i>随便猜。</i>"])
    await expect(main).to_contain_text("答非所问")
    counts = {"Sent": len(of_v2), "Refused": len(of_v2), "Answered": "100%", "Mean score": "0.00"}
    for label, value in counts.items():
        await expect(rows.nth(1).locator(f'[data-label="{label}"]')).to_have_text(str(value))
    shown = await rows.nth(1).locator('[data-label="CNY a call"]').inner_text()
    mean = sum(result.cost for result in of_v2) / len(of_v2)
    assert float(shown) == pytest.approx(float(mean), rel=0.01)
    await assert_side_by_side_on_a_phone(page, rows.nth(1))

    deployment.scene(routes=[FLAT], version="v2", canary={"version": "v3", "percent": 50})
    await page.goto(f"{await serve_dashboard()}/scenes/ask")
    await expect(rows.locator("b")).to_have_text(["v2", "v1", "v3"])
    await expect(rows.locator(".badge")).to_have_text(["current", "earlier", "canary"])
    await expect(main).to_contain_text("ask v3, which gets no calls")
    why = await page.get_by_role("alert").filter(has_text="The canary gets no calls").inner_text()
    printed = (await deployment.cli("prompts", "compare", "ask")).stdout
    assert "2026-01-01" in why and why.split("prompts/ask/")[1] in printed.replace("`", "")


@pytest.mark.long
@on_both_databases
async def test_spend_shows_every_row_of_a_range(page, serve_dashboard, deployment, monkeypatch):
    monkeypatch.setattr("scenecall.server.dashboard.spend.ROWS_ON_A_PAGE", 25)
    scenes = await deployment.start()
    await scenes.call("ask", {"text": "x"})
    (first,) = deployment.rows()
    copies = [
        {"flow": f"ticket-{n}", "tenant": "acme", "days": n % 5, "nanos": 10**9 * n}
        for n in range(1, 31)
    ]
    copies.append({"flow": "a/b c", "tenant": FORMULA, "days": 0, "nanos": 1230, "user": LONG_USER})
    with deployment.database.transaction() as tx:
        for number, copy in enumerate(copies):
            own = {"call_id": f"copy-{number}", "root_flow": copy["flow"], "tenant": copy["tenant"]}
            own |= {"user_id": copy.get("user"), "cost_nanos": copy["nanos"]}
            own["budget_day"] = first.budget_day - timedelta(days=copy["days"])
            tx.execute(tables.attempts.insert(), first._asdict() | own)
    days = {"since": str(first.budget_day - timedelta(days=6)), "until": str(first.budget_day)}
    url = await serve_dashboard()

    await page.goto(f"{url}/spend")
    await page.get_by_role("link", name="7 days").click()
    await expect(page.locator(".chart g")).to_have_count(7)
    await expect(page.locator(".chart g title").nth(2)).to_contain_text("99.00")
    await expect(page.locator("#by-day tbody tr")).to_have_count(5)
    for section, name, filters in [
        ("tenant", FORMULA, {"tenant": FORMULA}),
        ("tenant", "No tenant", {"no_tenant": "1"}),
        ("user", LONG_USER, {"user": LONG_USER}),
        ("flow", "ticket-10", {"flow": "ticket-10"}),
        ("scene", "ask", {"scene": "ask"}),
        ("prompt", "ask v1", {"prompt": "ask", "version": "v1"}),
        ("provider", "deepseek deepseek-flash", {"provider": "deepseek", "model": first.model}),
    ]:
        link = page.locator(f"#by-{section}").get_by_role("link", name=name, exact=True)
        address = urlsplit(await link.get_attribute("href"))
        assert (address.path, dict(parse_qsl(address.query))) == ("/calls", filters | days)

    async with page.expect_download() as download:
        await page.locator("#by-tenant").get_by_role("link", name="Download CSV").click()
    saved = (await (await download.value).path()).read_bytes()
    assert "\"'=HYPERLINK" in saved.decode()
    flags = [f"--{name}={day}" for name, day in days.items()]
    printed = await deployment.cli("costs", "--csv", "--by", "tenant", *flags)
    assert saved == printed.stdout.replace("\n", "\r\n").encode()  # It was read as text.

    row = page.locator("#by-user tbody tr").filter(has_text=LONG_USER)
    await expect(row.locator(".lead")).to_have_text("0.00000123")
    await assert_side_by_side_on_a_phone(page, row)

    flows = page.locator("#by-flow .name a:first-child")
    await expect(page.locator("#by-flow")).to_contain_text("Rows 1 to 25 of 32")
    seen = await flows.all_inner_texts()
    await page.get_by_role("link", name="Next rows").click()
    await expect(page.locator("#by-flow")).to_contain_text("Rows 26 to 32 of 32")
    seen += await flows.all_inner_texts()
    assert sorted(seen) == sorted(["No flow", *(copy["flow"] for copy in copies)])
    await expect(page.locator('a[href="/flows/a%2Fb%20c"]')).to_have_count(1)

    async with http_client(url, "token-op") as operator, http_client(url) as tenant:
        assert (await tenant.get("/spend.csv")).status_code == 401
        assert "days to a column" in (await operator.get("/spend?since=2000-01-01")).text
        for path, status in [
            ("/spend.csv?by=colour", 400),
            ("/spend.csv?since=2026-01-02&until=2026-01-01", 400),
            ("/spend?by=colour", 400),
            ("/spend?by=flow&page=9", 404),
        ]:
            assert (await operator.get(path)).status_code == status
