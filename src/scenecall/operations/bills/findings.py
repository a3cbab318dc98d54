"""Say why a line of the bill differs from the ledger. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

from scenecall.helpers.money import format_amount
from scenecall.helpers.text import shorten
from scenecall.operations.bills.bill import TOKENS, Unit
from scenecall.operations.bills.lines import Line

_PRICE_NAMES = {Unit.HIT: "cached_input", Unit.MISS: "input", Unit.OUTPUT: "output"}
_SHOWN_KEYS = 10


class Cause(StrEnum):
    ESTIMATES = "estimates"
    PERIOD_EDGE = "period_edge"
    UNFINISHED = "unfinished"
    WRONG_PRICE = "wrong_price"
    OUTSIDE_USE = "outside_use"
    NOT_BILLED = "not_billed"
    BILL_HIGHER = "bill_higher"
    BILL_LOWER = "bill_lower"


_HARMLESS = (Cause.ESTIMATES, Cause.PERIOD_EDGE, Cause.UNFINISHED)


@dataclass(frozen=True)
class Finding:
    cause: Cause
    text: str


def is_explained(findings: Iterable[Finding]) -> bool:
    return all(finding.cause in _HARMLESS for finding in findings)


def findings_of(line: Line) -> list[Finding]:
    """Return why the line's two sides differ. It is empty if they agree."""
    problems = []
    if line.billed.has_tokens or not line.billed.is_listed:
        problems = [_outside_use(line), _not_billed(line), _wrong_price(line)]
    found = [problem for problem in problems if problem]
    if not found and (problem := _money_out_of_range(line)):
        found = [problem]
    return found or _harmless_difference(line)


def _outside_use(line: Line) -> Finding | None:
    billed, ours, before = line.billed, line.recorded, line.out_at_start
    requests = billed.counts[Unit.REQUESTS] - ours.sent - before.sent
    extra = (billed.counts[u] - ours.exact_counts[u] - before.exact_counts[u] for u in TOKENS)
    tokens = sum(max(0, count) for count in extra) - ours.unknown_tokens - before.unknown_tokens
    if max(requests, tokens) <= billed.count_rounding:
        return None
    text = (
        f"The bill has {_counts(requests, tokens)} more than the ledger can account for. "
        "That points to use of the key outside scenecall."
    )
    if len(billed.cost_by_key) > 1:
        dearest = sorted(billed.cost_by_key.items(), key=lambda pair: -pair[1])[:_SHOWN_KEYS]
        keys = ", ".join(f"'{shorten(key, 60)}' {format_amount(cost)}" for key, cost in dearest)
        text += f" By key, the bill is: {keys}. Use --key to count only scenecall's."
    return Finding(Cause.OUTSIDE_USE, text)


def _not_billed(line: Line) -> Finding | None:
    billed = line.billed
    short = line.recorded.exact_counts - line.out_at_end.exact_counts - billed.counts
    requests = short[Unit.REQUESTS] if billed.has_requests or not billed.is_listed else 0
    tokens = sum(short[unit] for unit in TOKENS)
    if not line.period.is_over or max(requests, tokens) <= billed.count_rounding:
        return None
    return Finding(
        Cause.NOT_BILLED,
        f"The bill lacks {_counts(requests, tokens)} that the provider reported using. It may be "
        "incomplete, or another account's, or have another name for the model (--model) or "
        "another time zone (--timezone).",
    )


def _counts(requests: int, tokens: float) -> str:
    parts = (("request", requests), ("token", tokens))
    return " and ".join(f"{n:,.0f} {name}{'s' * (n != 1)}" for name, n in parts if n > 0)


def _wrong_price(line: Line) -> Finding | None:
    """Check that the difference in money is what the difference in tokens would cost."""
    billed, ours = line.billed, line.recorded
    least = most = ours.exact_cost
    for unit in TOKENS:
        extra = billed.counts[unit] - ours.exact_counts[unit]
        prices = billed.prices[unit] if extra > 0 else ours.prices[unit]
        costs = [extra * price.scaleb(-6) for price in prices] or [Decimal(0)]
        least, most = least + min(costs), most + max(costs)
    allowed = line.rounding + line.out_at_start.highest_cost + line.out_at_end.exact_cost
    if not billed.is_listed or least - allowed <= billed.cost <= most + allowed:
        return None
    differing = [
        f"{name} is {_listed(billed.prices[unit])} on the bill, and {_listed(ours.prices[unit])} "
        "in the ledger"
        for unit, name in _PRICE_NAMES.items()
        if billed.prices[unit] and ours.prices[unit] and billed.prices[unit] != ours.prices[unit]
    ]
    detail = (
        f"Per million tokens, {'; '.join(differing)}."
        if differing
        else "The prices agree, so look for a discount, a fee, or other peak hours."
    )
    text = f"The tokens do not account for the money. That points to a wrong price. {detail}"
    return Finding(Cause.WRONG_PRICE, text)


def _listed(prices: set[Decimal]) -> str:
    return " or ".join(map(format_amount, sorted(prices)))


def _money_out_of_range(line: Line) -> Finding | None:
    ours = line.recorded
    over = line.billed.cost - ours.highest_cost - line.out_at_start.highest_cost
    under = ours.exact_cost - line.out_at_end.exact_cost - line.billed.cost
    if over > line.rounding:
        text = (
            f"The bill is {format_amount(over)} more than the ledger's rows can have cost. That "
            "points to use of the key outside scenecall, or to a wrong price."
        )
        if not ours.sent:
            text = (
                "The ledger has no request for this model then. That points to use of the key "
                "outside scenecall, or to another name for the model (--model)."
            )
        return Finding(Cause.BILL_HIGHER, text)
    if under > line.rounding and line.period.is_over:
        return Finding(
            Cause.BILL_LOWER,
            f"The bill is {format_amount(under)} less than the ledger's exact rows. That points "
            "to a wrong price, an incomplete bill, or another time zone (--timezone).",
        )
    return None


def _harmless_difference(line: Line) -> list[Finding]:
    ours, billed = line.recorded, line.billed
    if not line.period.is_over:
        text = "The period was not over when the bill was saved, so the bill may be behind."
        return [Finding(Cause.UNFINISHED, text)]
    if ours.in_flight:
        text = f"{_counts(ours.in_flight, 0)} had not ended. `audit` finds any that are stuck."
        return [Finding(Cause.UNFINISHED, text)]
    if abs(billed.cost - ours.cost) <= line.rounding and not ours.unbilled:
        return []
    if not -line.rounding <= billed.cost - ours.exact_cost <= ours.estimates + line.rounding:
        text = "Requests that were out as the period began or ended account for the difference."
        return [Finding(Cause.PERIOD_EDGE, text)]
    share = max(Decimal(0), billed.cost - ours.exact_cost)
    text = (
        f"The ledger estimates {format_amount(ours.cost - ours.exact_cost)} for "
        f"{_counts(ours.estimated, 0)}, for which the bill leaves {format_amount(share)}."
    )
    if not billed.is_listed:
        text += " To apply that, add a row for this day and model, with a cost of 0."
    return [Finding(Cause.ESTIMATES, text)]
