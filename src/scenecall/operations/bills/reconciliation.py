"""One bill against the ledger: what `scenecall reconcile` and its route both do."""

from collections.abc import Sequence
from decimal import Decimal
from zoneinfo import ZoneInfo

from scenecall.errors import ConfigError
from scenecall.helpers.money import format_amount, from_nanos
from scenecall.helpers.text import shorten
from scenecall.ledger.controls import Operator
from scenecall.ledger.database import Transaction
from scenecall.operations.bills import applying
from scenecall.operations.bills.bill import TOKENS, Bill, Unit
from scenecall.operations.bills.entries import Reading
from scenecall.operations.bills.findings import Cause, findings_of, is_explained
from scenecall.operations.bills.lines import Line, lines_of
from scenecall.operations.ledger_view import Record
from scenecall.project.config import Config


def reading_for(config: Config, timezone: str | None, keys: Sequence[str]) -> Reading:
    try:
        zone = ZoneInfo(timezone) if timezone else None
    except (LookupError, ValueError, OSError):
        raise ConfigError(f"'{timezone}' is not a time zone such as Asia/Shanghai.") from None
    return Reading(config.currency, ZoneInfo(config.budget.timezone), zone, keys)


class Reconciliation:
    """Call `compare`, then perhaps `apply` and `compare` again, each in its own transaction."""

    def __init__(self, config: Config, provider: str, bill: Bill, models: Sequence[str] = ()):
        """`models` are pairs of names, as in `the bill's=ours`."""
        if provider not in config.providers:
            raise ConfigError(f"The providers are: {', '.join(config.providers)}.")
        self._currency, self._provider, self._bill = config.currency, provider, bill
        self._renamed = dict(map(_pair_of_names, models))
        self._lines: list[Line] = []
        self._applied: applying.Applied | None = None

    def compare(self, tx: Transaction) -> None:
        self._lines = lines_of(tx, self._provider, self._bill, self._renamed)

    def apply(self, operator: Operator) -> str:
        """Adjust the estimates that `compare` found. Return what was recorded, if anything."""
        name = shorten(self._bill.name, 100)
        self._applied = applying.apply(operator, self._provider, name, self._lines)
        return self._applied.recorded or ""

    def report(self) -> Record:
        lines, applied = [_record(line) for line in self._lines], self._applied
        return {
            "provider": self._provider,
            "currency": self._currency,
            "start": self._lines[0].period.start,
            "end": self._lines[-1].period.end,
            "explained": all(line["explained"] for line in lines),
            "bill": _tidy(sum(line.billed.cost for line in self._lines)),
            "ledger": _tidy(sum(line.recorded.cost for line in self._lines)),
            "lines": lines,
            "applied": applied
            and {
                "attempts": applied.attempts,
                "amount": from_nanos(applied.nanos),
                "recorded": applied.recorded,
            },
        }


def _pair_of_names(text: str) -> tuple[str, str]:
    theirs, _, ours = (part.strip() for part in text.rpartition("="))
    if not theirs or not ours:
        raise ConfigError(f"--model {text}: give the bill's name and yours, as in GLM-5=glm-5.3.")
    return theirs, ours


def _record(line: Line) -> Record:
    billed, ours, findings = line.billed, line.recorded, findings_of(line)
    differs = any(finding.cause is Cause.ESTIMATES for finding in findings)
    return {
        "day": line.period.start.date(),
        "start": line.period.start,
        "end": line.period.end,
        "model": line.model,
        "finished": line.is_finished,
        "explained": is_explained(findings),
        "can_apply": applying.can_be_applied(line) and (differs or ours.unbilled > 0),
        "findings": [vars(finding) for finding in findings],
        "bill": {
            "requests": billed.counts[Unit.REQUESTS] if billed.has_requests else None,
            **{unit: billed.counts[unit] if billed.has_tokens else None for unit in TOKENS},
            "cost": _tidy(billed.cost),
            "keys": {key: _tidy(cost) for key, cost in billed.cost_by_key.items()},
        },
        "ledger": {
            "requests": ours.sent,
            "estimated_requests": ours.estimated,
            **{unit: ours.exact_counts[unit] for unit in TOKENS},
            "cost": _tidy(ours.cost),
            "exact_cost": ours.exact_cost,
        },
        "difference": _tidy(billed.cost - ours.cost),
    }


def _tidy(amount: Decimal | int) -> Decimal:
    return Decimal(format_amount(Decimal(amount)))
