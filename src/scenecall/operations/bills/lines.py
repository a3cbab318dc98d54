"""Put the bill and the ledger side by side: one line for each period and model."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from scenecall.helpers.money import from_nanos
from scenecall.ledger import billed_usage
from scenecall.ledger.database import Row, Transaction
from scenecall.operations.bills.bill import Bill, Billed, Entry, Unit
from scenecall.operations.bills.periods import Period, periods_of

_ALIASES = {"deepseek-v4-flash": "deepseek-flash"}
_RATE_COLUMNS = {Unit.HIT: "rate_cached_input", Unit.MISS: "rate_input", Unit.OUTPUT: "rate_output"}


class Recorded:
    """What the ledger says of some requests. It sums the rows of `billed_usage`."""

    def __init__(self, groups: Sequence[Row]) -> None:
        def total(column: str) -> int:
            return sum(getattr(group, column) for group in groups)

        self.models = {group.model for group in groups}
        self.sent, self.in_flight = total("sent"), total("in_flight")
        self.estimated, self.unbilled = total("estimated"), total("unbilled")
        self.exact_counts = Counter(
            {
                Unit.REQUESTS: total("exact"),
                Unit.HIT: total("hit_tokens"),
                Unit.MISS: total("miss_tokens"),
                Unit.OUTPUT: total("output_tokens"),
            }
        )
        self.exact_cost = from_nanos(total("exact_nanos"))
        self.estimates = from_nanos(total("estimated_nanos"))
        self.cost = self.exact_cost + self.estimates + from_nanos(total("adjusted_nanos"))
        self.highest_cost = self.exact_cost + self.estimates + from_nanos(total("held_nanos"))
        self.unknown_tokens = float("inf") if total("without_hold_tokens") else total("hold_tokens")
        """The most that the estimated requests, and those in flight, can have used."""
        self.prices = {
            unit: {Decimal(rate) for group in groups if (rate := getattr(group, column))}
            for unit, column in _RATE_COLUMNS.items()
        }


@dataclass(frozen=True)
class Line:
    period: Period
    model: str
    billed: Billed
    recorded: Recorded
    # A provider may bill a request when it starts or when it ends.
    out_at_start: Recorded
    out_at_end: Recorded

    @property
    def is_finished(self) -> bool:
        return self.period.is_over and not self.recorded.in_flight

    @property
    def rounding(self) -> Decimal:
        """The bill's rounding, and the ledger's, which takes each request up to a nano."""
        return self.billed.cost_rounding + from_nanos(self.recorded.sent)


def lines_of(tx: Transaction, provider: str, bill: Bill, renamed: Mapping[str, str]) -> list[Line]:
    """Return the lines in order of time. `renamed` gives our names for the bill's models."""
    periods = periods_of(bill, tx.now)
    sent = [billed_usage.started_between(tx, provider, p.start, p.end) for p in periods]
    edges = [periods[0].start, *(period.end for period in periods)]
    out = [billed_usage.in_flight_at(tx, provider, moment) for moment in edges]
    names = _ModelNames(provider, bill, [group for groups in sent for group in groups], renamed)
    return [
        line
        for n, period in enumerate(periods)
        for line in _lines_of_period(period, names, sent[n], out[n], out[n + 1])
    ]


class _ModelNames:
    """Gives a model one name, whatever the bill and the routes call it."""

    def __init__(
        self, provider: str, bill: Bill, groups: Sequence[Row], renamed: Mapping[str, str]
    ) -> None:
        self._prefix = f"{provider}/".casefold()
        self._renamed = {theirs.casefold(): ours for theirs, ours in renamed.items()}
        on_bill = {self.of_bill(model) for model in {entry.model for entry in bill.entries}}
        self._served_as = {
            group.model: self._plain(group.served_model)
            for group in groups
            if self._plain(group.model) not in on_bill
            and self._plain(group.served_model or "") in on_bill
        }

    def of_bill(self, model: str) -> str:
        return self._plain(self._renamed.get(model.casefold(), model))

    def of_route(self, model: str) -> str:
        return self._served_as.get(model) or self._plain(model)

    def _plain(self, model: str) -> str:
        name = model.casefold().removeprefix(self._prefix)
        return _ALIASES.get(name, name)


def _lines_of_period(period: Period, names: _ModelNames, *ledger: Sequence[Row]) -> Iterator[Line]:
    entries: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in period.entries:
        entries[names.of_bill(entry.model)].append(entry)
    for name in sorted({*entries, *(names.of_route(group.model) for group in ledger[0])}):
        recorded, out_at_start, out_at_end = (
            Recorded([group for group in groups if names.of_route(group.model) == name])
            for groups in ledger
        )
        shown = ", ".join(sorted({entry.model for entry in entries[name]} or recorded.models))
        yield Line(period, shown, Billed.sum_of(entries[name]), recorded, out_at_start, out_at_end)
