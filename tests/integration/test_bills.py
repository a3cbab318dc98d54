"""`reconcile` and its route, on the simulated provider's own export."""

import csv
import json
from decimal import Decimal

import pytest

import scenecall
from scenecall.testing import Reply
from tests.chaos import checks
from tests.chaos.judge import reconcile
from tests.deployment import FLAT, http_client


@pytest.mark.long
async def test_a_bill_gives_back_budget_on_every_worker(deployment, simulator):
    deployment.scene(routes=[FLAT], attempts_per_route=2)
    deployment.config["budget"] = {"daily": "0.012"}  # Room for one hold, and not for two.
    await deployment.spawn()
    scenes = await deployment.start()
    url = (await deployment.serve()).url
    await scenes.call("ask", {"text": "one"})
    simulator.script(Reply(usage={}), kind="openai")
    await scenes.call("ask", {"text": "two"}, tenant="acme")
    with pytest.raises(scenecall.BudgetExceeded):
        await scenes.call("ask", {"text": "three"})
    bill = simulator.export_bill("openai")
    (deployment.root / "bill.zip").write_bytes(bill)

    shown = await deployment.cli("reconcile", "other", "bill.zip")
    assert shown.returncode == 0 and "Add --apply" in shown.stdout
    assert (await deployment.cli("reconcile", "deepseek", "bill.zip")).returncode == 1
    async with http_client(url, "token-op") as operator, http_client(url) as tenant:
        path = "/v1/operator/bills/other?apply=true&reason=why"
        assert (await tenant.post(path, content=bill)).status_code == 401
        assert (await operator.post(path, content=b"a,b")).status_code == 400
        assert (await operator.post("/v1/operator/bills/x", content=bill)).status_code == 404
        report = (await operator.post(path, content=bill)).json()
        assert Decimal(report["ledger"]) == simulator.bill < deployment.total
        assert "all as billed" in (await operator.get("/spend")).text
    table = (await deployment.cli("costs", "--by", "tenant", "--csv")).stdout.splitlines()
    assert sum(Decimal(row["cost"]) for row in csv.DictReader(table)) == simulator.bill
    assert (await deployment.cli("audit")).returncode == 0

    simulator.script(Reply(usage={}), kind="openai")
    await scenes.call("ask", {"text": "three"})
    after = await reconcile(deployment, {"other": "openai"})
    assert checks.left_after_reconciling(after, simulator.bill).amount == 0
    actions = json.loads((await deployment.cli("actions", "--json")).stdout)
    assert [action["reason"] for action in actions] == ["", "why"]
