"""What the simulator answers to DeepSeek's `GET /user/balance`."""

from decimal import Decimal

from scenecall.simulator.script import Reply

DEFAULT_BALANCE = 1000


class Accounts:
    """Balances that a test sets. Requests do not lower them."""

    def __init__(self) -> None:
        self.asked_with: list[str] = []
        """The API key of each request for a balance."""
        self._replies: dict[str | None, Reply] = {}
        self.set_balance(DEFAULT_BALANCE)

    def set_balance(self, amount: Decimal | int | Reply, key: str | None = None) -> None:
        """Set one API key's balance in CNY, or that of all others. A `Reply` is sent as it is."""
        self._replies[key] = amount if isinstance(amount, Reply) else _balance(amount)

    def reply_to(self, key: str) -> Reply:
        self.asked_with.append(key)
        return self._replies.get(key, self._replies[None])


def _balance(amount: Decimal | int) -> Reply:
    funds = {
        "currency": "CNY",
        "total_balance": f"{amount:.2f}",
        "granted_balance": "0.00",
        "topped_up_balance": f"{amount:.2f}",
    }
    return Reply(body={"is_available": amount > 0, "balance_infos": [funds]})
