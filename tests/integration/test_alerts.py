import asyncio
import json

from scenecall.ledger import tables
from tests.chats import SECRET, TOKEN, Refusal, running_chat
from tests.deployment import API_KEY, eventually, http_client


def lacking_keyword(path, body):
    raise Refusal({"code": 19024, "msg": "Key Words Not Found"})


async def test_two_workers_tell_a_chat_once_and_a_refusal_shows(deployment, simulator):
    deployment.provider("deepseek", low_balance=50)
    simulator.accounts.set_balance(12)
    with running_chat("feishu") as chat:
        accept, chat.interfere = chat.interfere, lacking_keyword
        workers = await asyncio.gather(*(deployment.spawn(**chat.environment) for _ in range(2)))
        await eventually(lambda: any(row.problem for row in deployment.select(tables.alerts)))
        assert simulator.accounts.asked_with == [API_KEY]
        status, doctor = await asyncio.gather(deployment.cli("status"), deployment.cli("doctor"))
        assert "Key Words Not Found" in status.stdout
        assert (doctor.returncode, "Key Words Not Found" in doctor.stdout) == (1, True)
        assert simulator.accounts.asked_with == [API_KEY]

        chat.interfere = accept
        await deployment.cli("breaker", "open", "glm")
        await deployment.cli("breaker", "reset", "glm")
        await eventually(lambda: not any(r.due_at for r in deployment.select(tables.alerts)), 90)
    assert sorted(text.rpartition(" (")[0] for text in chat.shown) == [
        "scenecall: The balance of deepseek is 12 CNY, which is low.",
        "scenecall: The breaker of glm is closed again.",
        "scenecall: The breaker of glm is open: opened by an operator",
    ]
    logs = "".join(worker.log.read_text() for worker in workers)
    assert not any(secret in logs for secret in (TOKEN, SECRET, API_KEY))


async def test_a_test_alert_and_the_balance_by_command_and_by_route(deployment, simulator):
    with running_chat("dingtalk") as chat:
        wrong = chat.environment | {"SCENECALL_WEBHOOK_SECRET": "another"}
        sent = await deployment.cli("alerts", "test", "--json", **chat.environment)
        refused = await deployment.cli("alerts", "test", **wrong)
        assert (sent.returncode, json.loads(sent.stdout)["signed"]) == (0, True)
        assert (refused.returncode, "sign not match" in refused.stdout) == (1, True)
        assert (await deployment.cli("alerts", "test")).returncode == 2

        url = (await deployment.serve(**chat.environment)).url
        async with http_client(url, "token-op") as http, http_client(url) as tenant:
            assert (await tenant.post("/v1/operator/alerts/test", json={})).status_code == 401
            assert (await tenant.get("/v1/operator/balances")).status_code == 401
            reply = await http.post("/v1/operator/alerts/test", json={"reason": "new bot"})
            balances = (await http.get("/v1/operator/balances")).json()["balances"]
    assert (reply.json()["delivered"], len(chat.shown)) == (True, 2)
    assert [row.reason for row in deployment.select(tables.actions)] == ["", "", "new bot"]
    status = json.loads((await deployment.cli("status", "--balance", "--json")).stdout)
    assert (status["balances"], balances[0]["amounts"]) == (balances, {"CNY": "1000.00"})
