"""Whole commands, with the files and the shell that users have."""

import json

from scenecall.simulator.script import Reply

DEAD_PROXY = {"ALL_PROXY": "socks://me:hunter2@127.0.0.1:1", "NO_PROXY": "::1,10.0.0.0/8,*.x"}


async def test_a_csv_batch_and_golden_set(deployment, simulator):
    deployment.write("in.csv", "\ufeffID;Text\r\n007;你好\r\n;\r\n")
    deployment.write("golden/ask.csv", "id,text,contains\n007,你好,simulated\n")
    await deployment.start()

    await deployment.cli("batch", "ask", "in.csv", **DEAD_PROXY)
    result = json.loads((deployment.root / "in.out.jsonl").read_text("utf-8"))
    assert (result["line"], result["id"], result["text"][-2:]) == (2, "007", "你好")

    summary = json.loads((await deployment.cli("eval", "ask", "--json", **DEAD_PROXY)).stdout)
    assert (summary["passed"], summary["candidate"]["cases"][0]["id"]) == (True, "007")


async def test_doctor_live_needs_no_worker(deployment, simulator):
    del deployment.config["providers"]["other"]
    simulator.script(Reply("\x1b[2J[red]OK"))
    done = await deployment.cli("doctor", "--live", **DEAD_PROXY)

    assert done.returncode == 0, done.stdout
    assert "answered '\\u001b[2J[red]OK'" in done.stdout
    deployment.assert_ledger_balances()

    simulator.script(Reply(status=401))
    done = await deployment.cli("doctor", "--live", "--json")
    failed = [(c["route"], c["name"]) for c in json.loads(done.stdout) if c["state"] == "failed"]
    assert (done.returncode, failed) == (1, [("deepseek/deepseek-flash", "plain")])
    assert "will cost at most" in done.stderr
