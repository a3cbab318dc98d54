"""The simulator's bill, as DeepSeek's console exports one."""

import csv
import io
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

from scenecall.simulator.http import Received

_BEIJING = timezone(timedelta(hours=8))
_LEADING = ("user_id", "start_time_iso", "end_time_iso", "model")
_AMOUNT_HEADER = (*_LEADING, "api_key_name", "api_key", "type", "price", "amount")
_COST_HEADER = (*_LEADING, "wallet_type", "cost", "currency")


def export(requests: Sequence[Received], now: datetime) -> bytes:
    """Return a ZIP of an amount file and a cost file, by day. The last day ends `now`."""
    keys: dict[str, int] = {}
    counts: defaultdict[tuple[date, str], Counter[tuple[int, str, str]]] = defaultdict(Counter)
    costs: defaultdict[tuple[date, str], Decimal] = defaultdict(Decimal)
    for request in requests:
        line = (request.arrived_at.astimezone(_BEIJING).date(), str(request.body.get("model")))
        key = keys.setdefault(request.headers.get("authorization", ""), len(keys) + 1)
        costs[line] += request.cost
        counts[line][key, "request_count", ""] += bool(request.charges)
        for charge in request.charges:
            counts[line][key, charge.type, f"{charge.price:f}"] += charge.tokens
    amount_rows = [
        (*_leading(*line, now), f"key-{key}", "sk-*****", kind, price, count)
        for line in sorted(counts)
        for (key, kind, price), count in sorted(counts[line].items())
    ]
    cost_rows = [
        (*_leading(*line, now), "Paid", f"{costs[line]:.16f}", "CNY") for line in sorted(costs)
    ]
    today = now.astimezone(_BEIJING).date()
    days = f"{min((day for day, _ in costs), default=today)}_{today}"
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"amount-{days}.csv", _csv([_AMOUNT_HEADER, *amount_rows]))
        archive.writestr(f"cost-{days}.csv", _csv([_COST_HEADER, *cost_rows]))
    return data.getvalue()


def _leading(day: date, model: str, now: datetime) -> tuple[str, ...]:
    start = datetime.combine(day, time(), _BEIJING)
    end = min(start + timedelta(days=1), now.astimezone(_BEIJING))
    return ("simulated", start.isoformat(), end.isoformat(), model)


def _csv(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode("utf-8-sig")
