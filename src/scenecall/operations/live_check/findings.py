"""What a probe's row shows about its route, and the setting that fixes it. No I/O.

A failure breaks calls or the budget as they are configured. Anything less is a warning.
"""

import json
import re
from collections.abc import Iterator

from scenecall.content.messages import estimate_tokens
from scenecall.helpers.money import format_nanos
from scenecall.helpers.text import shorten
from scenecall.ledger.tables import Outcome
from scenecall.operations.checks import Check, State
from scenecall.operations.live_check import advice
from scenecall.operations.live_check.probes import SMALL_CAP_TOKENS
from scenecall.operations.live_check.sending import Observation, cap_field
from scenecall.providers.faults import Fault

_ANSWERED = (Outcome.OK, Outcome.TRUNCATED, Outcome.INVALID_OUTPUT)
_CAP_SLACK_TOKENS = 10
"""Servers count a turn's closing marks differently."""
_HIDDEN_TOKENS = 64
"""More output tokens than bytes, by this many, cannot be the answer alone."""
_SNAPSHOT = re.compile(r"([-@:_](\d[\d-]{3,}|latest|main))+$")


def was_answered(seen: Observation) -> bool:
    return seen.row.outcome in _ANSWERED


def passed_its_hold(seen: Observation) -> bool:
    return bool(seen.row.cost_nanos > seen.row.hold_nanos)


def findings(seen: Observation) -> Iterator[Check]:
    """Yield the probe's verdict, and then anything else that its reply gave away."""
    if seen.probe.texts:
        yield _embedding(seen)
        checks = (_model, _usage, _hold) if was_answered(seen) else (_hold,)
        yield from filter(None, (check(seen) for check in checks))
        return
    if not was_answered(seen):
        yield _refusal(seen)
    elif verdict := _VERDICTS.get(seen.probe.name):
        yield verdict(seen)
    if was_answered(seen):
        yield from filter(None, (check(seen) for check in (_model, _usage, _thinking)))
    yield from filter(None, (check(seen) for check in (_overrun, _hold)))


def _check(seen: Observation, name: str, state: State, *lines: str) -> Check:
    return Check(name, state, "\n".join(filter(None, lines)), seen.route.name)


def _quoted(text: str) -> str:
    return f"'{shorten(' '.join(text.split()), 60)}'"


def _refusal(seen: Observation) -> Check:
    row, name = seen.row, seen.probe.name
    state, fix = advice.for_refusal(seen)
    key = f"with {row.api_key_name}, " if row.api_key_name else ""
    name = {"cache_fill": "cache", "tool_result": "tools"}.get(name, name)
    return _check(seen, name, state, f"{key}{row.error_message}", fix)


def _plain(seen: Observation) -> Check:
    row, name = seen.row, seen.probe.name
    if not seen.exchange.answer.strip():
        return _cut(seen, name)
    key = f" with {row.api_key_name}" if row.api_key_name and name == "plain" else ""
    said = _quoted(seen.exchange.answer)
    return _check(seen, name, "ok", f"answered {said} in {row.latency_ms:,} ms{key}")


def _embedding(seen: Observation) -> Check:
    row, name, count = seen.row, seen.probe.name, len(seen.probe.texts)
    if seen.answer is not None:
        key = f" with {row.api_key_name}" if row.api_key_name else ""
        made = f"{count} of {seen.answer.dimensions} dimensions"
        return _check(seen, name, "ok", f"made vectors, {made}, in {row.latency_ms:,} ms{key}")
    if row.outcome == Outcome.INVALID_OUTPUT:
        return _check(seen, name, "failed", row.error_message, "Leave the scene's dimensions out.")
    if name == "batch" and row.error_class != Fault.RATE_LIMITED:
        fix = f"It was sent {count} texts. Lower {advice.of_model(seen, 'batch_size')}"
        otherwise = ", or check the scene's dimensions." if seen.probe.dimensions else "."
        return _check(seen, name, "failed", row.error_message, fix + otherwise)
    return _refusal(seen)


def _cut(seen: Observation, name: str) -> Check:
    fix = ""
    if seen.route.always_thinks:
        fix = f"If reasoning used it up, raise {advice.of_model(seen, 'reasoning_allowance')}."
    return _check(seen, name, "warning", "not shown: the answer was cut at the output cap", fix)


def _structured(seen: Observation) -> Check:
    text, mode = seen.exchange.answer, seen.body.get("response_format", {}).get("type")
    setting = advice.of_provider(seen, "response_format")
    is_json = _is_json(text)
    if seen.row.outcome == Outcome.TRUNCATED and (not mode or text.lstrip()[:1] in ("", "{")):
        return _cut(seen, "structured")
    if mode and not is_json:
        problem = f"JSON mode ({mode}) is ignored: it answered {_quoted(text)}"
        return _check(seen, "structured", "warning", problem, advice.other_json_mode(seen))
    if seen.answer is None:
        problem = f"its answer {_quoted(text)} does not fit the schema, so expect re-asks"
        fix = f"If the server enforces schemas, set {setting} to json_schema."
        fix = "The schema is not enforced." if mode == "json_schema" else fix
        return _check(seen, "structured", "warning", problem, fix)
    return _check(seen, "structured", "ok", f"valid JSON, with response_format {mode or 'none'}")


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _tools(seen: Observation) -> Check:
    calls = seen.exchange.tool_calls
    if not calls and not seen.exchange.answer.strip():
        return _cut(seen, "tools")
    if not calls:
        problem = f"it called no tool, and answered {_quoted(seen.exchange.answer)}"
        return _check(seen, "tools", "warning", problem, advice.NO_TOOLS)
    if seen.answer is None:
        return _cut(seen, "tools")
    if problem := next(filter(None, (call.get("problem") for call in calls)), ""):
        return _check(seen, "tools", "warning", f"its tool call was wrong: {_quoted(problem)}")
    return _check(seen, "tools", "ok", "called the tool, with valid arguments")


def _tool_result(seen: Observation) -> Check:
    if seen.exchange.tool_calls:
        return _check(seen, "tools", "warning", "took the tool's result, but called it again")
    if not seen.exchange.answer.strip():
        return _cut(seen, "tools")
    return _check(seen, "tools", "ok", "took the tool's result, and answered")


def _cap(seen: Observation) -> Check:
    if overrun := _overrun(seen):
        return overrun
    if seen.row.outcome != Outcome.TRUNCATED:
        return _check(seen, "cap", "ok", "not shown: its answer ended before the cap")
    return _check(seen, "cap", "ok", f"stopped at {cap_field(seen.body)} {SMALL_CAP_TOKENS}")


def _cache(seen: Observation) -> Check:
    row, price = seen.row, seen.route.price
    if row.cached_input_tokens:
        hits = f"{row.cached_input_tokens:,} of {row.input_tokens:,} input tokens hit on a repeat"
        if price.cached_input is not None or not price.input:
            return _check(seen, "cache", "ok", hits)
        fix = f"If hits cost less, set {advice.of_model(seen, 'price.cached_input')}."
        return _check(
            seen, "cache", "warning", f"{hits}, but the config has no price for hits", fix
        )
    problem = "no cache hits are reported on a repeat, so all input is recorded at the full price"
    if price.cached_input is None:
        return _check(seen, "cache", "ok", f"{problem}, as the config expects")
    fix = (
        "A cache can take a minute to fill, so run this again. If there is none, "
        f"leave cached_input out of {advice.of_model(seen, 'price')}."
    )
    return _check(seen, "cache", "warning", problem, fix)


_VERDICTS = {
    **dict.fromkeys(("plain", "streamed"), _plain),
    "structured": _structured,
    "tools": _tools,
    "tool_result": _tool_result,
    "cap": _cap,
    "cache": _cache,
}


def _model(seen: Observation) -> Check | None:
    asked, served = seen.route.model, seen.row.served_model
    if served is None or _base_name(served) == _base_name(asked):
        return None
    fix = (
        f"Unless that is an alias, name it in the route, or check {advice.of_model(seen, 'price')} "
        "and the model's filing."
    )
    problem = f"the served model is {_quoted(served)}, not '{asked}'"
    return _check(seen, "model", "warning", problem, fix)


def _base_name(model: str) -> str:
    """Return a model's name without its publisher and its snapshot's date or branch."""
    return _SNAPSHOT.sub("", model.casefold().rpartition("/")[2])


def _usage(seen: Observation) -> Check | None:
    if not seen.row.cost_estimated:
        return None
    kind = "streamed" if seen.body.get("stream") else "whole"
    problem = f"usage is missing from {kind} replies, so each is recorded at its worst-case cost"
    fix = "No setting mends that. Turn usage reports on in the server or the gateway"
    otherwise = ", or do not stream from this route." if kind == "streamed" else "."
    return _check(seen, "usage", "warning", problem, fix + otherwise)


def _thinking(seen: Observation) -> Check | None:
    row, exchange = seen.row, seen.exchange
    if seen.route.thinks(seen.probe.thinking):
        return None
    fix = advice.for_thinking(seen)
    if row.reasoning_tokens or exchange.reasoning.strip() or "<think>" in exchange.answer:
        problem = "it thinks although no scene told it to, which uses up the answer's cap"
        return _check(seen, "thinking", "failed", problem, fix)
    shown = len(f"{exchange.answer}{exchange.tool_calls}".encode())
    if row.output_tokens > shown + _HIDDEN_TOKENS and not _overrun(seen):
        problem = "it bills far more output than it shows, so it may think unseen"
        return _check(seen, "thinking", "warning", problem, fix)
    return None


def _overrun(seen: Observation) -> Check | None:
    row, field = seen.row, cap_field(seen.body)
    cap, written = seen.body[field], row.output_tokens
    if row.cost_estimated:  # Halved, since the estimate is rough.
        written = estimate_tokens(seen.exchange.answer + seen.exchange.reasoning) // 2
    if written <= cap + _CAP_SLACK_TOKENS:
        return None
    count = f"{'over ' if row.cost_estimated else ''}{written:,}"
    problem = f"the output cap is not obeyed: it wrote {count} tokens under {field} {cap:,}"
    return _check(seen, "cap", "failed", problem, advice.other_cap_field(seen))


def _hold(seen: Observation) -> Check | None:
    if not passed_its_hold(seen):
        return None
    row = seen.row
    bill, hold = (format_nanos(nanos, row.currency) for nanos in (row.cost_nanos, row.hold_nanos))
    problem = f"a bill of {bill} passed its hold of {hold}, so the budget is not hard on this route"
    fix = "Mend its output cap first."
    if row.input_tokens > seen.probe.most_tokens(seen.route).input_tokens:
        fix = (
            f"It billed {row.input_tokens:,} input tokens. Does a gateway add a prompt of its own?"
        )
    return _check(seen, "hold", "failed", problem, fix, "Nothing more is sent to it.")
