"""A scene's versions side by side."""

import pytest

from scenecall import BudgetExceeded
from scenecall.ledger import feedback, releases, scene_changes, tables
from scenecall.ledger.controls import Operator
from scenecall.operations import pinning
from scenecall.operations.comparison import compare_versions
from scenecall.project import rollout
from scenecall.prompts.lock import Lock
from scenecall.wire import Feedback
from tests.postgres import on_both_databases

CANARY = {"prompt": "p", "version": "v1", "canary": {"version": "v2", "percent": 100}}


@pytest.fixture
def write(calls):
    folder = calls.context.project.path.parent / "prompts" / "p"
    folder.mkdir()

    def write(version, system):
        (folder / f"{version}.txt").write_text(f"[system]\n{system}\n[user]\n{{text}}\n")

    write("v1", "Be right.")
    write("v2", "Guess.")
    return write


async def compare(calls):
    project = calls.context.project
    report = await calls.database.read(compare_versions, project, project.scene("ask"), None)
    versions = report["versions"] + report["versions_without_calls"]
    return report, {version["name"]: version for version in versions}


async def call(calls, text="x"):
    return await calls.attempt(await calls.plan(values={"text": text}))


async def evaluate(calls, passes):
    calls.pass_time(1)
    candidate = rollout.candidate_of(calls.context.project.scene("ask").canary)
    verdict = (str(calls.now), 3, passes, passes == 3)
    await calls.database.write(releases.record_evaluation, candidate, *verdict)


async def operate(calls, act, *arguments):
    project = calls.context.project
    await calls.database.write(scene_changes.record_loaded, {("p", "v1")})
    await calls.database.write(lambda tx: act(Operator(tx, "me", "why"), project, *arguments))


@on_both_databases
async def test_figures_are_of_the_calls_that_were_sent(calls, write):
    settings = {"prompt": "p", "version": "v1", "cache_seconds": 600}
    calls.configure(scene=settings)
    bought = [await call(calls, "one"), await call(calls, "two")]
    await call(calls, "one")
    await calls.admit(await calls.plan(values={"text": "in flight"}))
    unsent = await calls.plan(values={"text": "never tried"})
    calls.configure(scene=settings, budget={"daily": 0.000001})
    for text in "abc":
        with pytest.raises(BudgetExceeded):
            await call(calls, text)
    ended = tables.requests.update().values(error="ScenePaused")
    with calls.database.transaction() as tx:
        tx.execute(ended.where(tables.requests.c.call_id == unsent.call_id))

    report, versions = await compare(calls)

    v1 = versions["v1"]
    assert [v1[n] for n in ("calls", "sent_calls", "shared", "refused")] == [7, 3, 1, 3]
    assert v1["answered_ratio"] == 1
    assert v1["nanos_per_call"] == sum(answer.cost_nanos for answer in bought) // 2
    assert report["refused_before_any_attempt"] == {"ScenePaused": 1}


@on_both_databases
async def test_only_what_is_served_now_is_current(calls, write):
    for settings in ({"version": "v1"}, CANARY, {"version": "v2"}):
        calls.configure(scene={"prompt": "p"} | settings)
        answer = await call(calls)
        await calls.database.write(feedback.record, Feedback(answer.call_id, len(settings)))

    report, _ = await compare(calls)
    assert [
        (v["version"], v["track"], v["calls"], v["mean_score"]) for v in report["versions"]
    ] == [
        ("v2", "current", 2, 2),
        ("v1", "earlier", 1, 1),
    ]

    await operate(calls, pinning.pin, "ask", "v1", None)
    _, versions = await compare(calls)
    assert (versions["v1"]["track"], versions["v2"]["track"]) == ("current", "earlier")


async def test_a_verdict_belongs_to_the_text_that_was_evaluated(calls, write):
    calls.configure(scene=CANARY)
    await evaluate(calls, 3)
    await evaluate(calls, 0)
    report, versions = await compare(calls)
    assert versions["v1"]["verdict_text"] == "not evaluated"
    assert versions["v2"]["verdict_text"] == "failed, 0 of 3"
    assert {"-Be right.", "+Guess."} < set(versions["v2"]["difference"])
    assert "It still gets 100% of calls" in report["warnings"][0]

    write("v2", "Guess again.")
    calls.configure(scene=CANARY)
    assert (await compare(calls))[1]["v2"]["verdict"] == "failed"
    await evaluate(calls, 3)
    report, versions = await compare(calls)
    assert (versions["v2"]["verdict"], report["warnings"]) == ("passed", [])

    write("v2", "Guess once more.")
    calls.configure(scene=CANARY)
    v2 = (await compare(calls))[1]["v2"]
    assert (v2["verdict"], v2["verdict_text"]) == (
        "not_evaluated",
        "changed since it passed, 3 of 3",
    )


@pytest.mark.parametrize(
    "reason",
    ["2026-01-01", "pinned to p v1", "stopped it", "0% of calls", "released", "max_system"],
)
async def test_a_canary_that_gets_no_calls_says_why(calls, write, reason):
    settings = dict(CANARY)
    calls.configure(scene=settings)
    project = calls.context.project
    match reason:
        case "2026-01-01":
            write("v2", "Today is 2026-01-01.")
        case "pinned to p v1":
            await operate(calls, pinning.pin, "ask", "v1", None)
        case "stopped it":
            await operate(calls, pinning.set_canary_share, "ask", 0)
        case "0% of calls":
            settings["canary"] = {"version": "v2", "percent": 0}
        case "released":
            Lock(project.path.with_name("prompts.lock")).release(project.prompts.get("p", "v2"))
            write("v2", "Edited.")
        case "max_system":
            write("v2", "Long. " * 100)
            settings["max_system_tokens"] = 50
    calls.configure(scene=settings)

    assert (await call(calls)).prompt_version == "v1"
    report, versions = await compare(calls)
    (warning,) = report["warnings"]
    assert warning.startswith("The canary gets no calls.") and reason in warning
    assert reason in versions["v2"]["why_no_calls"] and not report["canary_percent"]
