"""A comparison of a scene's versions, laid out for a terminal."""

import textwrap

from scenecall.cli.output import say, say_table
from scenecall.helpers.money import format_nanos
from scenecall.helpers.text import shorten
from scenecall.operations.ledger_view import Record


def show_comparison(report: Record) -> None:
    share = report["canary_percent"]
    canary = f", and {report['canary']} for {share:g}% of calls" if share else ""
    say(f"Scene {report['scene']} now serves {report['current']}{canary}.")
    for text in (*(change["text"] for change in report["changes"]), *report["warnings"]):
        say(text)
    if report["versions"]:
        say(f"\nCalls since {report['since']}, without evaluations")
    else:
        say(f"\nScene {report['scene']} has had no calls since {report['since']}.")
    versions = [*report["versions"], *report["versions_without_calls"]]
    _show_versions(versions, report["currency"])
    for remark in report["remarks"]:
        say(remark)
    if report["lowest_scores"]:
        _show_lowest_scores(report["lowest_scores"])
    for version in versions:
        if version["difference"] is not None:
            say(f"\nHow {version['name']} differs from {report['current']}")
            say(textwrap.indent("\n".join(version["difference"]) or "They are the same.", "  "))


def _show_versions(versions: list[Record], currency: str) -> None:
    of_sent = ["sent", "answered", "re-asks a call", "cache hits", f"{currency} a call"]
    others = ["ms an answer", "shared", "refused", "scores", "mean score"]
    say_table(
        ["version", "now", "evaluation", *of_sent, *others],
        (
            [
                *(v["name"], v["role"], v["verdict_text"], v["sent_calls"]),
                _formatted(v["answered_ratio"], ".0%"),
                _formatted(v["reasks_per_call"], ".2f"),
                _formatted(v["cache_hit_ratio"], ".0%"),
                None if v["nanos_per_call"] is None else format_nanos(v["nanos_per_call"]),
                *(v["ms_per_answer"], v["shared"], v["refused"], v["scores"]),
                _formatted(v["mean_score"], ".2f"),
            ]
            for v in versions
        ),
    )


def _show_lowest_scores(rows: list[Record]) -> None:
    say()
    say_table(
        ["lowest score", "version", "call", "comment"],
        (
            [
                f"{row['score']:g}",
                " ".join(filter(None, [row["prompt_version"], row["variant"]])),
                *(row["call_id"], row["comment"] and shorten(row["comment"], 80)),
            ]
            for row in rows
        ),
    )


def _formatted(value: float | None, pattern: str) -> str | None:
    return None if value is None else format(value, pattern)
