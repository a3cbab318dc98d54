"""The ledger's records, laid out for a terminal."""

import textwrap

from scenecall.cli.output import say, say_csv, say_table
from scenecall.content.messages import text_of
from scenecall.helpers.money import format_amount, format_nanos
from scenecall.helpers.text import shorten
from scenecall.operations.ledger_view import Record


def show_attempts(rows: list[Record]) -> None:
    if not rows:
        say("No attempts are in the ledger.")
        return
    headers = ["started (UTC)", "call", "#", "route", "reason", "outcome", "in", "cached", "out"]
    say_table(
        [*headers, rows[0]["currency"]],
        (
            [
                f"{row['started_at']:%m-%d %H:%M:%S}",
                *(row["call_id"], row["attempt"], _route(row), row["reason"], row["outcome"]),
                *(row["input_tokens"], row["cached_input_tokens"], row["output_tokens"]),
                _cost(row),
            ]
            for row in rows
        ),
    )
    if any(row["cost_estimated"] for row in rows):
        say("~ The bill is unknown, so the attempt counts at its worst case, until `reconcile`.")


def show_latest(attempts: list[Record], refusals: list[Record], limit: int) -> None:
    """Show the attempts, and then the refusals of the time that they cover."""
    show_attempts(attempts)
    if len(attempts) == limit:
        refusals = [row for row in refusals if row["created_at"] >= attempts[0]["started_at"]]
    if refusals:
        say("\nEnded before any attempt, at no cost")
        show_refusals(refusals)


def show_refusals(rows: list[Record]) -> None:
    if not rows:
        say("No refused calls are in the ledger.")
        return
    say_table(
        ["ended (UTC)", "call", "error", "reason"],
        (
            [
                *(f"{row['created_at']:%m-%d %H:%M:%S}", row["call_id"], row["error"]),
                shorten(" ".join((row["error_message"] or "").split()), 70),
            ]
            for row in rows
        ),
    )


def show_call(call: Record) -> None:
    ending = "answered" if call["answer_attempt"] else call["error"] or "no ending recorded"
    labels = {"tenant": call["tenant"], "user": call["user_id"], "flow": call["root_flow"]}
    say(f"Call      {call['call_id']}: {ending}, {format_amount(call['cost'])} {call['currency']}")
    prompt = " ".join(filter(None, [call["prompt_id"], call["prompt_version"], call["variant"]]))
    served = f"prompt {prompt} ({call['track']})" if call["prompt_hash"] else "nothing was sent"
    say(f"Scene     {call['scene']}, {served}")
    say(f"Workflow  {call['workflow_id']}, run {call['run_id']}")
    if pairs := [f"{k}={v}" for k, v in [*labels.items(), *call["tags"].items()] if v is not None]:
        say(f"Labels    {' '.join(pairs)}")
    if call["continues"]:
        say(f"Continues {call['continues']}, whose turns were sent too")
    if call["erased_at"]:
        say(f"Its text is not kept, as of {call['erased_at']:%Y-%m-%d %H:%M} UTC.")
    if scored := call["feedback"]:
        say(f"Score     {scored['score']:g}")
        if scored["comment"]:
            _quote("comment", scored["comment"])
    if call["error_message"] and not call["answer_attempt"]:
        _quote("error", call["error_message"])
    say("\nMessages" if call["prompt_hash"] else "\nWhat the caller gave")
    for message in call["messages"]:
        _quote(message["role"], text_of(message, image="[image]"))
    for row in call["attempts"]:
        say(f"\nAttempt {row['attempt']}  {_route(row)}, {row['reason']}: {row['outcome']}")
        if row["sent"]:
            say(f"  {_measures(row)}")
        if row["shared_from"]:
            say(f"  Bought by call {row['shared_from']}. Saved {_saved(row)} {row['currency']}")
        if row["follow_up"]:
            _quote("also sent, after the rejected answer", row["follow_up"][-1]["content"])
        for label in ("reasoning", "answer", "error_message"):
            if row[label]:
                _quote(label.removesuffix("_message"), row[label])
        for tool_call in row["tool_calls"]:
            _quote("tool call", f"{tool_call['name']} {tool_call['arguments']}")


def show_costs(report: Record) -> None:
    by, since, until = report["by"], report["since"], report["until"]
    say(f"Spend on {since}" if since == until else f"Spend from {since} to {until}")
    total = dict.fromkeys(by, "") | {by[0]: "total"} | report["total"]
    say_table(
        [*by, "calls", "requests", "in", "cached", "out", report["currency"], "estimated"],
        (
            [
                *(group[dimension] for dimension in by),
                *(group[count] for count in ("calls", "requests", "input_tokens")),
                _share(group["cached_input_tokens"], group["input_tokens"]),
                *(group["output_tokens"], format_nanos(group["cost_nanos"])),
                format_nanos(group["estimated_nanos"]),
            ]
            for group in [*report["groups"], total]
        ),
    )
    if adjusted := total["adjusted_nanos"]:
        say(f"Bills have taken {format_nanos(-adjusted)} off the estimates.")
    if total["shared"]:
        say("\nAnswers shared between equal requests")
        say_table(
            [*by, "shared", "of calls", f"{report['currency']} saved"],
            (
                [
                    *(group[dimension] for dimension in by),
                    *(group["shared"], _share(group["shared"], group["calls"]), _saved(group)),
                ]
                for group in [*report["groups"], total]
                if group["shared"]
            ),
        )
    if cache := [group for group in report["cache"] if group["input_tokens"]]:
        say()
        say_table(
            ["prompt", "version", "requests", "cache hits", f"{report['currency']} for misses"],
            (
                [
                    *(group["prompt"], group["version"], group["requests"]),
                    *(f"{group['cache_hit_ratio']:.0%}", format_nanos(group["miss_nanos"])),
                ]
                for group in cache
            ),
        )


def show_costs_as_csv(report: Record) -> None:
    counts = ["calls", "requests", "input_tokens", "cached_input_tokens", "output_tokens"]
    amounts = {"cost": "cost_nanos", "estimated": "estimated_nanos", "miss_cost": "miss_nanos"}
    rows = (
        [
            *(g[c] for c in (*report["by"], *counts)),
            *(format_nanos(g[a]) for a in amounts.values()),
            report["currency"],
            *(g["shared"], _saved(g)),
        ]
        for g in report["groups"]
    )
    say_csv([*report["by"], *counts, *amounts, "currency", "shared", "saved"], rows)


def show_comparison(report: Record) -> None:
    if not report["versions"]:
        say(f"Scene {report['scene']} has had no calls since {report['since']}.")
        return
    say(f"Scene {report['scene']} since {report['since']}, without evaluations")
    headers = ["version", "track", "calls", "answered", "shared", "re-asks", "cache hits"]
    say_table(
        [*headers, f"{report['currency']} a call", "ms an answer", "scores", "mean score"],
        (
            [
                " ".join(filter(None, [group["version"], group["variant"]])),
                *(group["track"], group["calls"]),
                _share(group["answers"] + group["shared"], group["calls"]),
                _share(group["shared"], group["calls"]),
                *(group["reasks"], _share(group["cached_input_tokens"], group["input_tokens"])),
                format_nanos(group["cost_nanos"] // group["calls"]),
                group["answering_ms"] // group["answers"] if group["answers"] else None,
                *(group["scores"], f"{group['mean_score']:.2f}" if group["scores"] else None),
            ]
            for group in report["versions"]
        ),
    )
    if report["lowest_scores"]:
        say()
        say_table(
            ["lowest score", "version", "call", "comment"],
            (
                [
                    f"{row['score']:g}",
                    " ".join(filter(None, [row["prompt_version"], row["variant"]])),
                    *(row["call_id"], row["comment"] and shorten(row["comment"], 80)),
                ]
                for row in report["lowest_scores"]
            ),
        )


def show_status(status: Record) -> None:
    budget = status["budget"]
    say(f"Budget for {budget['day']} ({budget['timezone']}), in {budget['currency']}")
    amounts = {
        "cap": "cap, set by an operator" if budget["cap_changed"] else "cap",
        "critical_ceiling": "ceiling for critical scenes",
        "spent": "spent",
        "critical": "  by critical scenes",
        "estimated": "  estimated",
        "held": "held for requests in flight",
        "left": "left",
    }
    for key, label in amounts.items():
        if budget[key] is not None:
            say(f"  {label:<29}{format_amount(budget[key])}")
    say(f"  {'calls refused':<29}{budget['rejections']}\n")
    if caps := status["tenant_caps"]:
        rows = ([c["tenant"], c["period"], f"{c['cap']:f}", f"{c['spent']:f}"] for c in caps)
        say_table(["tenant", "period", "cap, set by an operator", "spent"], rows)
        say()
    say_table(
        ["provider", "breaker", "faults", "not filed", "reason"],
        (
            [
                p["provider"],
                p["breaker"],
                p["failures"],
                ", ".join(p["not_filed"]) or None,
                p["reason"],
            ]
            for p in status["providers"]
        ),
    )
    _show_routes(status["providers"])
    for scene, reason in status["paused"].items():
        say(f"\nScene {scene} is paused. {reason}".rstrip())
    for change in status["changed_scenes"]:
        say(f"\n{change['text']}")
    for drop in status["cache_collapses"]:
        say(
            f"\nCache hits have collapsed for {drop['prompt_id']} {drop['prompt_version']} "
            f"(scene {drop['scene']}, {drop['provider']}): {drop['recent']:.0%} lately, "
            f"and {drop['earlier']:.0%} before."
        )
    _show_undelivered(status["undelivered_alerts"])


def _show_undelivered(alerts: Record) -> None:
    if alerts["latest"]:
        counts = f"{alerts['retrying']} being retried, and {alerts['given_up']} given up"
        say(f"\nAlerts that were not delivered: {counts}.")
        say_table(
            ["raised (UTC)", "tries", "alert", "last reply"],
            (
                [a["at"][:16].replace("T", " "), a["tries"], shorten(a["text"], 200), a["problem"]]
                for a in alerts["latest"]
            ),
        )


def _show_routes(providers: list[Record]) -> None:
    say()
    say_table(
        ["route", "breaker", "in flight", "limit from 429s", "waiting"],
        (
            [
                f"{p['provider']}/{m['model']}",
                *(m["breaker"], m["in_flight"], m["learned_limit"], m["waiting"]),
            ]
            for p in providers
            for m in p["models"]
            if m["model"] not in p["not_filed"]
        ),
    )
    for provider in providers:
        for key in provider["keys"]:
            if key["breaker"] != "closed":
                say(f"\nKey {key['key']} of {provider['provider']} is retired: {key['reason']}")


def _route(row: Record) -> str:
    return f"{row['provider']}/{row['model']}"


def _cost(row: Record) -> str:
    return ("~" if row["cost_estimated"] else "") + format_amount(row["cost"])


def _saved(row: Record) -> str:
    return format_nanos(row["saved_nanos"])


def _share(part: int, whole: int) -> str | None:
    return f"{part / whole:.0%}" if whole else None


def _measures(row: Record) -> str:
    band = f" ({row['rate_band'].replace('_', '-')} price)" if row["rate_band"] else ""
    latency = "" if row["latency_ms"] is None else f", {row['latency_ms']} ms"
    return (
        f"{row['input_tokens']} tokens in ({row['cached_input_tokens']} cached), "
        f"{row['output_tokens']} out ({row['reasoning_tokens']} reasoning), "
        f"{_cost(row)} {row['currency']}{band}{latency}"
    )


def _quote(label: str, text: str) -> None:
    """Print text with a mark on every line, so that it cannot look like part of the report."""
    say(f"  [{label}]")
    say(textwrap.indent(text, "  | ", lambda _: True))
